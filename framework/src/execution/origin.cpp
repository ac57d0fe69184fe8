#include "onnxray/execution/origin.h"

#include <charconv>

namespace onnxray::execution {
namespace {

const Node* find_node(const Model& model, const std::function<bool(const Node&)>& matches) {
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      if (matches(*node)) return node;
    }
  }
  return nullptr;
}

}  // namespace

size_t origin_of(const Node& node) {
  size_t id = node.id();
  if (const std::optional<std::string_view> text = node.metadata().find(origin_key))
    std::from_chars(text->data(), text->data() + text->size(), id);
  return id;
}

Diagnostic as_in_file(Diagnostic diagnostic, const Model& rewritten, const Model& original) {
  const Node* named = find_node(rewritten, [&](const Node& node) { return node.place() == diagnostic.place; });
  if (named == nullptr) return diagnostic;
  const Node* source = find_node(original, [id = origin_of(*named)](const Node& node) { return node.id() == id; });
  if (source != nullptr) diagnostic.place = source->place();
  return diagnostic;
}

}  // namespace onnxray::execution
