// A body in the place of a node.

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/rewrite/node_editor.h"

namespace onnxray::rewrites {
namespace {

/// Tells the body what is proved about its inputs, without the names of sizes, which mean nothing there.
void declare_inputs(const NodeEditor& edit, Model& body, const Values& inputs) {
  for (size_t index = 0; index < std::min(inputs.size(), body.graph().inputs().size()); ++index) {
    if (inputs[index] == nullptr) continue;
    Type type = edit.known(inputs[index]).type;
    if (!type.is_tensor()) continue;
    for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
      if (!(*type.shape)[axis].is_integer()) (*type.shape)[axis] = Dim::unknown();
    }
    body.edit(*body.graph().inputs()[index]).declare_type(std::move(type));
  }
}

/// Inlines the body's calls, and takes it to the opset of the editor.
void convert_body(const NodeEditor& edit, Model& body) {
  try {
    if (has_node(body, [&](const Node* node) { return body.find_function(*node) != nullptr; }))
      rewrite_model(edit.registry(), body, {"inline_functions"});
    const auto imported = body.opsets().find("");
    if (imported == body.opsets().end() || edit.opset == 0 || imported->second == edit.opset) return;
    const std::vector<const Node*> nodes = all_nodes(body);
    AnalysisSettings settings;
    settings.options["set_opset"]["version"] = int64_t{edit.opset};
    rewrite_model(edit.registry(), body, {"set_opset"}, settings);
    if (std::ranges::any_of(nodes, &Node::is_removed)) edit.rounds_otherwise();
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostic();
    throw Obstacle{fmt::format("its body cannot be used in opset {}: {}", edit.opset,
                               cause.notes.empty() ? cause.message : cause.notes.front())};
  }
}

}  // namespace

Values NodeEditor::make_copy(Model body, const Values& inputs) {
  Model& model = draft_.model;
  declare_inputs(*this, body, inputs);
  convert_body(*this, body);
  for (const Node* part : all_nodes(body)) {
    require(body.find_function(*part) == nullptr, "its body calls a function that cannot be inlined");
    const auto imported = model.opsets().find(part->domain());
    if (part->domain().empty() || imported == model.opsets().end() || imported->second == part->opset()) continue;
    const Operator* definition = registry().find_operator(*part);
    require(definition != nullptr && definition->opsets.contains(imported->second),
            "its body has another version of " + in_quotes(part->domain()));
  }
  allow_initializers(model);
  const size_t first = node.index();
  Values results = model.edit(node.graph()).inline_graph(body.graph(), inputs, node);
  const std::span copies = node.graph().nodes().subspan(first, node.index() - first);
  for (const Node* part : copies) note_part(*part);
  return results;
}

}  // namespace onnxray::rewrites
