// What a pipeline means for `prepare`.

#include <algorithm>

#include "onnxray/pipeline.h"
#include "onnxray/registry.h"
#include "rewrite/rewriter.h"

namespace onnxray {

std::vector<std::string> Pipeline::rewrites(const Registry& registry) const {
  std::vector<std::string> names = passes.value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) { return registry.find_rewrite(name) == nullptr; });
  std::vector<std::string> unlisted = rules;
  std::erase_if(unlisted, [&](const std::string& name) { return std::ranges::count(names, name) != 0; });
  names.insert(names.begin(), unlisted.begin(), unlisted.end());
  return names;
}

RewriteReport Pipeline::prepare(const Registry& registry, Model& model, const PrepareOptions& options) const {
  std::vector<std::string> names = rewrites(registry);
  Pipeline rest = *this;
  rest.passes = passes.value_or(std::vector<std::string>());
  for (const std::string& name : names) std::erase(*rest.passes, name);
  if (!passes || (!passes->empty() && passes->size() == rest.passes->size())) {
    std::ranges::copy(default_rewrites(registry), std::back_inserter(names));
    if (names.empty()) throw Error("no rewrites are installed");
  }
  for (const std::string& name : options.skip) std::erase(names, detail::rewrite_named(registry, name).name);
  if (options.discard_shapes) {
    std::erase(names, "discard_shapes");
    names.insert(names.begin(), "discard_shapes");
    rest.settings.options["declare_shapes"]["intermediates"] = false;
  }
  if (constant_weights) model.graph().fix_initializers();
  RewriteReport report = rewrite_model(registry, model, names, rest.settings, options.explain);
  if (!rest.passes->empty()) rest.analyze(registry, model).annotate(model);
  return report;
}

std::vector<Gate::Failure> Pipeline::failures_of_prepared(const Registry& registry, const Model& model,
                                                          const RewriteReport& report) const {
  Analyses analyses(registry, model, settings);
  for (const Diagnostic& warning : report.warnings) analyses.warn(warning);
  return gate.failures(analyses);
}

}  // namespace onnxray
