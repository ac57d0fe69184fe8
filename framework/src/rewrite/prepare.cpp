// What a pipeline means for `prepare`.

#include <algorithm>

#include "onnxray/pipeline.h"
#include "onnxray/registry.h"
#include "rewrite/rewriter.h"

namespace onnxray {
namespace {

bool asks_for_opset_with_attention(const std::vector<std::string>& rewrites, const AnalysisSettings& settings) {
  constexpr int64_t first_opset_with_attention = 23;
  const auto options = settings.options.find("set_opset");
  if (std::ranges::count(rewrites, "set_opset") == 0 || options == settings.options.end()) return false;
  const auto option = options->second.find("version");
  const auto* version = option == options->second.end() ? nullptr : std::get_if<int64_t>(&option->second);
  return version != nullptr && *version >= first_opset_with_attention;
}

}  // namespace

void Pipeline::retarget(const Retargeting& goal) {
  const auto turn_on = [&](const std::string& rewrite, const Options& options) {
    if (std::ranges::count(rules, rewrite) == 0) rules.push_back(rewrite);
    for (const auto& [name, value] : options) settings.options[rewrite][name] = value;
  };
  if (!goal.free_axes.empty()) {
    TextMap axes = goal.free_axes;
    if (auto* earlier = std::get_if<TextMap>(&settings.options["free_sizes"]["axes"])) axes.merge(*earlier);
    std::erase(rules, "free_sizes");
    rules.insert(rules.begin(), "free_sizes");  // before any other relies on the sizes
    turn_on("free_sizes", {{"axes", axes}});
  }
  if (goal.float16) turn_on("float16", {});
  const auto convert = [&](const std::string& rewrite, Options options) {
    if (goal.ignore_discontinuities) options["ignore_discontinuities"] = true;
    turn_on(rewrite, options);
  };
  if (goal.opset) convert("set_opset", {{"version", *goal.opset}});
  if (goal.target) convert("fit_target", {{"target", *goal.target}, {"keep_opset", goal.opset.has_value()}});
}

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
  std::vector<std::string> explained = options.explain;
  if (!passes || (!passes->empty() && passes->size() == rest.passes->size())) {
    std::ranges::copy(default_rewrites(registry), std::back_inserter(names));
    if (names.empty()) throw Error("no rewrites are installed");
    // These add nodes for ONNX Runtime, which a target may not take.
    if (std::ranges::count(names, "fit_target") != 0) {
      for (const char* name : {"tie_weights", "guard_reshapes"}) std::erase(names, name);
    }
    if (asks_for_opset_with_attention(names, settings)) {
      names.insert(names.end(), {"fuse_rotary_embedding", "fuse_attention"});
      if (std::ranges::count(options.skip, "fuse_attention") == 0) explained.emplace_back("fuse_attention");
    }
  }
  for (const std::string& name : options.skip) std::erase(names, detail::rewrite_named(registry, name).name);
  if (options.discard_shapes) {
    std::erase(names, "discard_shapes");
    names.insert(names.begin(), "discard_shapes");
    rest.settings.options["declare_shapes"]["intermediates"] = false;
  }
  if (constant_weights) model.graph().fix_initializers();
  RewriteReport report = rewrite_model(registry, model, names, rest.settings, explained);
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
