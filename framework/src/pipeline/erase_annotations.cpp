#include "onnxray/registry.h"

namespace onnxray {
namespace {

std::vector<std::string_view> all_annotation_keys(const Registry& registry) {
  // These go whichever analyses are installed: readers would follow a stale claim as readily as a fresh one.
  std::vector<std::string_view> keys = {"onnx_light.constant",
                                        "onnx_light.value_tag",
                                        "onnx_light.node_tag",
                                        "onnx_light.release_after",
                                        "onnx_light.release_after_shape_tag",
                                        "onnx_light.not_used_after",
                                        "onnx_light.inplace_reuse",
                                        "onnx_light.lifetime_names_encoding"};
  for (const Analysis* analysis : registry.analyses()) {
    keys.insert(keys.end(), analysis->annotation_keys.begin(), analysis->annotation_keys.end());
  }
  return keys;
}

}  // namespace

void erase_annotations(const Registry& registry, Model& model) {
  const std::vector<std::string_view> keys = all_annotation_keys(registry);
  const auto clean = [&](const auto& part) {
    if (part.metadata().empty()) return;
    Metadata& metadata = model.edit(part).metadata();
    for (const std::string_view key : keys) metadata.erase(key);
  };
  const auto clean_values = [&](std::span<const Value* const> values) {
    for (const Value* value : values) {
      if (value != nullptr) clean(*value);
    }
  };
  for (const std::string_view key : keys) model.metadata().erase(key);
  for (const Graph* graph : model.graphs()) {
    clean(*graph);
    clean_values(graph->inputs());
    clean_values(graph->initializers());
    for (const Node* node : graph->nodes()) {
      clean(*node);
      clean_values(node->outputs());
    }
  }
}

}  // namespace onnxray
