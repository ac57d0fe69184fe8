#include <algorithm>

#include "onnxray/opkit/fusions.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::fusion {
namespace {

bool has_redefined_operator(const Registry& registry, const Model& model) {
  return rewrites::has_node(model, [&](const Node* node) {
    const Operator* definition = registry.find_operator(*node);
    return definition != nullptr && is_redefined(*definition);
  });
}

}  // namespace

bool is_standard(const Operator& definition) { return definition.plugin == "onnx" || definition.plugin == "microsoft"; }

bool is_redefined(const Operator& definition) {
  return (definition.domain.empty() || definition.domain == "com.microsoft") && !is_standard(definition);
}

bool refuse_fused_nodes(BackendContext& context) {
  std::vector<const Graph*> graphs = context.model().graphs();
  for (const Function& function : context.model().functions()) {
    std::ranges::copy(function.body->graphs(), std::back_inserter(graphs));
  }
  for (const Graph* graph : graphs) {
    for (const Node* node : graph->nodes()) {
      if (node->domain() == domain) context.refuse({node->place(), "its domain is for a backend's own use"});
    }
  }
  return !context.refusals().empty();
}

void rewrite_for_backend(const Registry& registry, Model& model, const AnalysisSettings& settings,
                         const std::string& own, Options own_options) {
  if (has_redefined_operator(registry, model) || rewrites::refers_to_its_graph(model)) return;
  AnalysisSettings for_rewrites = settings;
  std::vector<std::string> names = {"inline_functions", "fold_if", "fold_constants", "remove_no_ops", "fuse_conv_pad"};
  for (const char* name : {"fuse_layer_norm", "fuse_rms_norm", "fuse_gelu"}) {
    for_rewrites.options[name]["runtime_operators"] = true;
    for_rewrites.options[name]["behind_layers"] = true;
    names.emplace_back(name);
  }
  for_rewrites.options["fold_constants"]["behind_layers"] = true;
  names.push_back(own);
  for_rewrites.options[own] = std::move(own_options);
  rewrite_model(registry, model, names, for_rewrites);
}

}  // namespace onnxray::fusion
