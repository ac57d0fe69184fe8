#include "onnxray/model_files.h"
#include "onnxray/results/cost.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/tools/diagram.h"
#include "report/content.h"
#include "report/layout.h"
#include "report/sizes.h"
#include "report/stacks.h"
#include "report_page.h"

namespace onnxray::tools {
namespace {

/// The pipeline's analyses with no dimension bound, so that the page can change each.
Analyses symbolic_analyses(const Registry& registry, const Model& model, const Pipeline& given) {
  Pipeline pipeline{.settings = given.settings};
  DimRanges& dims = pipeline.settings.dims;
  std::erase_if(dims, [](const auto& dim) { return dim.second.low == dim.second.high && dim.second.low > 0; });
  for (auto& [name, range] : dims) {
    if (range.high == 0) range.high = Interval::no_high;
  }
  Analyses analyses = pipeline.analyze(registry, model);
  for (const std::string& pass : given.passes.value_or(std::vector<std::string>())) {
    if (pass != MemoryPlan::name) analyses.find(pass);
  }
  return analyses;
}

/// The sizes that the page starts with, and the shapes and the memory plan at those.
struct Start {
  Bindings sizes;
  std::unique_ptr<Analyses> analyses;  ///< null if the model refuses the sizes
};

Start find_start(Analyses& symbolic, const AnalysisSettings& given, std::vector<Diagnostic>& warnings) {
  Bindings sizes;
  Diagnostic refusal;
  // Sizes that meet all known requirements can still be refused. Small ones are the likeliest to work.
  for (const int64_t largest : {Interval::no_high, int64_t{16}, int64_t{1}}) {
    sizes = typical_sizes(symbolic.model(), symbolic.get<Shapes>(), given.dims, largest);
    AnalysisSettings settings = given;
    for (const auto& [name, size] : sizes) settings.dims[name] = {size, size};
    auto analyses = std::make_unique<Analyses>(symbolic.registry(), symbolic.model(), std::move(settings));
    try {
      analyses->get<MemoryPlan>();
      return {sizes, std::move(analyses)};
    } catch (const Error& error) {
      refusal = error.with_note("so the report has no memory plan; --dim sets its sizes").diagnostic();
    }
  }
  warnings.push_back(refusal);
  return {sizes, nullptr};
}

/// The page with its data. In JSON, `<` is only ever inside a string, where an escape keeps it from ending the script.
std::string page_with(const Json& content) {
  constexpr std::string_view slot = "{{content}}";
  const std::string_view frame = report_page;
  const size_t at = frame.find(slot);
  std::string page(frame.substr(0, at));
  for (const char c : content.to_string()) {
    if (c == '<') {
      page += "\\u003c";
    } else {
      page += c;
    }
  }
  return page.append(frame.substr(at + slot.size()));
}

std::vector<LayerStack> stacks_of(const Cost& cost) {
  std::vector<LayerStack> stacks;
  for (const auto& layers : cost.stacks) stacks.emplace_back(layers.begin(), layers.end());
  return stacks;
}

}  // namespace

Report make_report(const Registry& registry, const Model& model, const Pipeline& pipeline, const std::string& title,
                   const ModelDiff* diff) {
  // Sizes that the model refuses are an error if they are the user's.
  if (!pipeline.settings.dims.empty()) Analyses(registry, model, pipeline.settings).get<Shapes>();

  Analyses analyses = symbolic_analyses(registry, model, pipeline);
  analyses.get<Shapes>();
  const Cost* cost = analyses.find<Cost>();
  std::vector<Diagnostic> warnings = analyses.warnings();
  for (const std::string& location : missing_external_data(model))
    warnings.push_back({"", "the external data " + in_quotes(location) + " is missing, so its weights are unknown"});
  const Start start = find_start(analyses, pipeline.settings, warnings);

  std::vector<Diagnostic> shown = model.warnings();
  shown.insert(shown.end(), warnings.begin(), warnings.end());
  Json content = report_content({title, analyses, start.sizes, start.analyses.get(), std::move(shown), diff});
  Diagram diagram = make_diagram(analyses, true);
  content.add("folded", layout_json(analyses, diagram))
      .add("whole", layout_json(analyses, make_diagram(analyses, false)));
  const bool has_stacks = fold_stacks(diagram, cost != nullptr ? stacks_of(*cost) : find_layers(registry, model));
  content.add("stacked", has_stacks ? layout_json(analyses, std::move(diagram)) : Json());
  content.add("missingData", missing_external_data(model));
  return {page_with(content), std::move(warnings)};
}

}  // namespace onnxray::tools
