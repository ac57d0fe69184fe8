#include "onnxray/opkit/fusions.h"

namespace onnxray::fusion {

bool refuse_fused_nodes(BackendContext& context) {
  rewrites::has_node(context.model(), [&](const Node* node) {
    if (node->domain() == domain) context.refuse({node->place(), "its domain is for a backend's own use"});
    return false;
  });
  return !context.refusals().empty();
}

void rewrite_for_backend(const Registry& registry, Model& model, const AnalysisSettings& settings,
                         const std::vector<std::string>& own, Options own_options) {
  if (rewrites::refers_to_its_graph(model)) return;
  AnalysisSettings for_rewrites = settings;
  std::vector<std::string> names = {"inline_functions", "fold_if", "fold_constants", "remove_no_ops", "fuse_conv_pad"};
  for (const char* name : {"fuse_layer_norm", "fuse_rms_norm", "fuse_gelu"}) {
    for_rewrites.options[name]["runtime_operators"] = true;
    for_rewrites.options[name]["behind_layers"] = true;
    names.emplace_back(name);
  }
  for_rewrites.options["fold_constants"]["behind_layers"] = true;
  names.insert(names.end(), own.begin(), own.end());
  for_rewrites.options[own.back()] = std::move(own_options);
  rewrite_model(registry, model, names, for_rewrites);
}

}  // namespace onnxray::fusion
