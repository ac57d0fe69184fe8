#include <filesystem>

#include "commands.h"
#include "onnxray/files.h"
#include "onnxray/results/memory_plan.h"
#include "output.h"
#include "report/content.h"
#include "report/layout.h"
#include "report/sizes.h"
#include "report_page.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// The pipeline's analyses with no dimension bound, so that the page can change each.
Analyses symbolic_analyses(const Workspace& workspace) {
  Pipeline pipeline{.settings = workspace.pipeline.settings};
  DimRanges& dims = pipeline.settings.dims;
  std::erase_if(dims, [](const auto& dim) { return dim.second.low == dim.second.high && dim.second.low > 0; });
  for (auto& [name, range] : dims) {
    if (range.high == 0) range.high = Interval::no_high;
  }
  Analyses analyses = pipeline.analyze(workspace.registry, workspace.model);
  for (const std::string& pass : workspace.pipeline.passes.value_or(std::vector<std::string>())) {
    if (pass != MemoryPlan::name) analyses.find(pass);
  }
  return analyses;
}

/// The sizes that the page starts with, and the shapes and the memory plan at those.
struct Start {
  Bindings sizes;
  std::unique_ptr<Analyses> analyses;  ///< null if the model refuses the sizes
};

Start find_start(const Workspace& workspace, const Shapes& shapes, std::vector<Diagnostic>& warnings) {
  const AnalysisSettings& given = workspace.pipeline.settings;
  Bindings sizes;
  Diagnostic refusal;
  // Sizes that meet all known requirements can still be refused. Small ones are the likeliest to work.
  for (const int64_t largest : {Interval::no_high, int64_t{16}, int64_t{1}}) {
    sizes = typical_sizes(workspace.model, shapes, given.dims, largest);
    AnalysisSettings settings = given;
    for (const auto& [name, size] : sizes) settings.dims[name] = {size, size};
    auto analyses = std::make_unique<Analyses>(workspace.registry, workspace.model, std::move(settings));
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

int run_report(const Arguments& arguments) {
  refuse_model_as_output(arguments, "--output", "a web page");
  reserve_output_for(arguments.text("--output"));
  const Workspace& workspace = open_workspace(arguments);
  const AnalysisSettings& settings = workspace.pipeline.settings;
  // Sizes that the model refuses are an error if they are the user's.
  if (!settings.dims.empty()) Analyses(workspace.registry, workspace.model, settings).get<Shapes>();

  Analyses analyses = symbolic_analyses(workspace);
  const auto& shapes = analyses.get<Shapes>();
  std::vector<Diagnostic> warnings = analyses.warnings();
  const Start start = find_start(workspace, shapes, warnings);
  Json folded = layout_json(analyses, true, warnings);
  Json whole = layout_json(analyses, false, warnings);
  print_warnings(warnings);

  warnings.insert(warnings.begin(), workspace.model.warnings().begin(), workspace.model.warnings().end());
  const std::filesystem::path path = arguments.text("MODEL");
  const std::string title = (path.parent_path().filename() / path.filename()).string();
  Json content = report_content({title, analyses, start.sizes, start.analyses.get(), std::move(warnings)});
  content.add("folded", std::move(folded)).add("whole", std::move(whole));
  write_file(arguments.text("--output"), page_with(content));
  print_line("wrote " + printable(arguments.text("--output")));
  return 0;
}

}  // namespace

Command report_command() {
  return {"report",
          "Write a web page with the graph, its shapes, the requirements and the memory plan",
          Command::Takes::Model,
          {option("-o,--output", "FILE", "The HTML file, which needs no network").required()},
          run_report};
}

}  // namespace onnxray::cli
