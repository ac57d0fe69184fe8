// Upsample into Resize, and Scatter into ScatterElements. Both successors are in opset 11.

#include <algorithm>

#include "conversion.h"
#include "onnxray/rewrite/turns.h"
#include "schemas.h"

namespace onnxray::opsets {

bool is_deprecated(const Registry& registry, const Node& node) {
  if (!node.domain().empty() || (node.op_type() != "Upsample" && node.op_type() != "Scatter")) return false;
  if (node.input(0) == nullptr || node.output(0) == nullptr) return false;
  // Models use these operators in opsets that have dropped them.
  const Operator* definition = registry.find_operator(node);
  if (definition == nullptr) return node.graph().model().find_function(node) == nullptr;
  const bool* is_opaque = definition->trait<rewrites::Opaque>(node.opset());
  return rewrites::is_standard(*definition) && (is_opaque == nullptr || !*is_opaque);
}

void cross_deprecated(NodeEditor& edit) {
  constexpr int first_opset_with_scales_input = 9;
  if (edit.opset >= first_opset_with_scales_input && edit.has("scales") && edit.input(1) == nullptr) {
    const auto scales = rewrites::attribute_or(edit.node, "scales", std::vector<float>());
    edit.set_input(1, edit.constant(Tensor::of({std::ssize(scales)}, scales)));
    edit.drop("scales");
  }
  require(!edit.has("width_scale"), "its operator is defined otherwise, and there is no rule for that");
  if (edit.opset < oldest_target_opset) return;
  if (edit.node.op_type() == "Scatter") {
    const Values inputs(edit.node.inputs().begin(), edit.node.inputs().end());
    return edit.replace({edit.make("ScatterElements", inputs, {{"axis", edit.integer("axis", 0)}})});
  }
  const Value* scales = edit.input(1);
  require(scales != nullptr, "it has no scales");
  const std::string mode = edit.text("mode", "nearest");
  edit.replace({edit.make("Resize", {edit.input(0), edit.constant(Tensor(ElementType::Float, {0})), scales},
                          {{"coordinate_transformation_mode", std::string("asymmetric")},
                           {"mode", mode == "bilinear" ? "linear" : mode},
                           {"nearest_mode", std::string("floor")}})});
}

void replace_deprecated(RewriteContext& context) {
  std::vector<const Node*> nodes = rewrites::all_nodes(context.model());
  std::erase_if(nodes, [&](const Node* node) { return !is_deprecated(context.registry(), *node); });
  if (nodes.empty() || rewrites::refers_to_its_graph(context.model())) return;
  Draft draft(context, context.model(), rewrites::Discontinuities::All);
  if (draft.opset() >= oldest_target_opset) {
    for (const Node* node : nodes) {
      if (!NodeEditor(draft, *node, draft.opset()).attempt(cross_deprecated)) context.count_change();
    }
  } else if (std::optional<Diagnostic> refusal = convert(draft, oldest_target_opset)) {
    if (rewrites::waits_for_others(context)) return;
    refusal->message = nodes[0]->op_type() + " stays: " + refusal->message;
    context.warn(std::move(*refusal));
  } else {
    context.count_change();
  }
  if (context.changes() != 0) context.refresh_shapes();
}

}  // namespace onnxray::opsets
