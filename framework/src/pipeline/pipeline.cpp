#include "onnxray/pipeline.h"

#include <algorithm>

#include "pipeline/availability.h"

namespace onnxray {

Analyses Pipeline::analyze(const Registry& registry, const Model& model) const {
  Analyses analyses(registry, model, settings);
  if (passes) {
    for (const std::string& name : *passes) {
      if (registry.find_rewrite(name) == nullptr) analyses.get(name);
    }
    const auto is_rewrite = [&](const std::string& name) { return registry.find_rewrite(name) != nullptr; };
    if (std::ranges::any_of(*passes, is_rewrite))
      analyses.warn({"", "only `prepare`, `run` and `check` apply the pipeline's rewrites"});
    return analyses;
  }
  for (const std::string_view name : standard_passes) {
    if (analyses.find(name) != nullptr) continue;
    analyses.warn({"", why_unavailable(registry, name) + "; going on without it"});
  }
  return analyses;
}

}  // namespace onnxray
