// Upsample into Resize, and Scatter into ScatterElements. Both successors are in opset 11, so an older model moves on
// to it, with the other operators whose form changes on the way.

#include <algorithm>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int oldest_convertible_opset = 7;
constexpr int target_opset = 11;
constexpr int64_t target_ir_version = 6;

bool is_named(const RewriteContext& context, const Node& node, std::string_view op_type) {
  if (node.op_type() != op_type || !node.domain().empty() || node.input(0) == nullptr) return false;
  // Models use these operators in opsets that have dropped them.
  const bool is_dropped = context.registry().find_operator(node) == nullptr && node.output(0) != nullptr;
  return is_dropped ? context.model().find_function(node) == nullptr : is_op(context, &node, {"", op_type});
}

bool is_deprecated(const RewriteContext& context, const Node& node) {
  const auto has_successor = [&](const char* name) {
    const Operator* successor = context.registry().find_operator("", name, std::max(node.opset(), target_opset));
    return successor != nullptr && is_standard(*successor) && (node.opset() < target_opset || can_write(context, name));
  };
  return (is_named(context, node, "Upsample") && has_successor("Resize")) ||
         (is_named(context, node, "Scatter") && has_successor("ScatterElements"));
}

/// Whether the node can be given a form that means the same in the target opset.
bool can_convert(const RewriteContext& context, const Node& node) {
  const auto is = [&](std::string_view op_type) { return is_named(context, node, op_type); };
  if (!node.domain().empty() || is_deprecated(context, node)) return true;
  // The experimental operators were dropped, or came back with another meaning.
  const Operator* before = context.registry().find_operator("", node.op_type(), node.opset());
  const Operator* after = context.registry().find_operator("", node.op_type(), target_opset);
  if (before == nullptr || after == nullptr) return false;
  if (is_redefined(*before) || is_redefined(*after)) return before == after;
  if (is("Upsample") || is("Scatter")) return false;  // its successor was redefined
  if (is("Scan")) return node.opset() >= 9;           // before, it had a batch axis
  if (is("OneHot")) return false;                     // negative indices came to count from the end
  if (is("BatchNormalization")) return attribute_or<int64_t>(node, "spatial", 1) == 1;
  if (is("Dropout")) return node.opset() >= 10 || node.output(1) == nullptr;  // the mask became bool
  if (is("Clip") || is("Pad")) return is_floating(element_type_of(context, node.input(0)));
  if (is("ConvTranspose")) {  // odd padding changed sides
    return node.find_attribute("output_shape") == nullptr &&
           !attribute_or<std::string>(node, "auto_pad", "").starts_with("SAME");
  }
  if (!is("Resize") || attribute_or<std::string>(node, "mode", "nearest") != "nearest") return true;
  const auto scales = constant_reals(context, node.input(1));  // shrinking rounded the other way
  return scales && std::ranges::all_of(*scales, [](double scale) { return scale >= 1; });
}

void convert_to_resize(Model& model, const Node& node) {
  const auto listed = attribute_or(node, "scales", std::vector<float>());
  const Value* scales = node.input(1);
  if (scales == nullptr) scales = &add_constant(model, node, "scales", Tensor::of({std::ssize(listed)}, listed));
  become(model, node, "Resize",
         {node.input(0), add_constant(model, node, "roi", Tensor(ElementType::Float, {0})), scales},
         {{"coordinate_transformation_mode", std::string("asymmetric")},
          {"mode", attribute_or<std::string>(node, "mode", "nearest")},
          {"nearest_mode", std::string("floor")}});
}

/// Gives a node of an older opset the form of the target opset, where attributes became inputs.
void convert_form(RewriteContext& context, Node& node) {
  Model& model = context.model();
  const auto is = [&](std::string_view op_type) { return is_named(context, node, op_type); };
  const auto move_to_input = [&](const std::string& name, size_t input) {
    const Attribute* attribute = node.find_attribute(name);
    if (attribute == nullptr) return;
    if (const auto* real = std::get_if<float>(&attribute->value)) {
      const Tensor scalar = tensor_of_reals(element_type_of(context, node.input(0)), {}, {*real});
      node.set_input(input, add_constant(model, node, name, scalar));
    } else {
      const Integers single = {attribute_or<int64_t>(node, name, 0)};
      node.set_input(input, add_integers(model, node, name, attribute_or(node, name, single)));
    }
    node.remove_attribute(name);
  };
  const auto move_to_inputs = [&](std::initializer_list<std::string> names) {
    for (size_t input = 1; const std::string& name : names) move_to_input(name, input++);
  };
  if (is("BatchNormalization")) node.remove_attribute("spatial");
  if (is("Clip")) move_to_inputs({"min", "max"});
  if (is("Pad")) move_to_inputs({"pads", "value"});
  if (is("Slice")) move_to_inputs({"starts", "ends", "axes"});
  if (is("TopK")) move_to_inputs({"k"});
  if (is("Resize")) convert_to_resize(model, node);
}

/// Returns whether the model is at the target opset now.
bool raise_opset(RewriteContext& context, const std::vector<const Node*>& nodes, const Node& reason) {
  Model& model = context.model();
  const auto obstacle = std::ranges::find_if(nodes, [&](const Node* node) { return !can_convert(context, *node); });
  if (reason.opset() < oldest_convertible_opset || !model.functions().empty() || obstacle != nodes.end()) {
    context.warn({"", printable(reason.op_type()) + " stays: the model cannot be converted to opset 11" +
                          (obstacle == nodes.end() ? "" : ", which changes " + printable((*obstacle)->op_type()))});
    return false;
  }
  for (const Node* node : nodes) convert_form(context, model.edit(*node));
  allow_initializers(model);
  model.set_ir_version(std::max(model.ir_version(), target_ir_version));
  model.set_opset("", target_opset);
  return true;
}

}  // namespace

void replace_deprecated(RewriteContext& context) {
  const std::vector<const Node*> nodes = all_nodes(context.model());
  const auto first = std::ranges::find_if(nodes, [&](const Node* node) { return is_deprecated(context, *node); });
  if (first == nodes.end()) return;
  if ((*first)->opset() < target_opset) {
    static_cast<void>(context.shapes());  // inferred now, while all nodes are of one opset
    if (!raise_opset(context, nodes, **first)) return;
  }
  for_each_node(context, [&](const Node& node) {
    if (!is_deprecated(context, node)) return false;
    if (node.op_type() == "Upsample") {
      convert_to_resize(context.model(), node);
    } else {
      become(context.model(), node, "ScatterElements", {node.inputs().begin(), node.inputs().end()},
             {node.attributes().begin(), node.attributes().end()});
    }
    return true;
  });
  context.refresh_shapes();
}

}  // namespace onnxray::rewrites
