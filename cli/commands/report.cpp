#include <filesystem>

#include "commands.h"
#include "comparison.h"
#include "onnxray/files.h"
#include "onnxray/model_files.h"
#include "onnxray/tools/diagram.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int run_report(const Arguments& arguments) {
  refuse_model_as_output(arguments, "--output", "a web page");
  reserve_output_for(arguments.text("--output"));
  const Workspace& workspace = open_workspace(arguments);
  const auto& [registry, pipeline, model] = workspace;
  std::optional<ModelDiff> diff;
  if (arguments.has("--against")) {
    const std::string against = arguments.text("--against");
    const Model& original = load_other_model(workspace, against);
    refuse_to_replace_weights(original, arguments.text("--output"));
    diff = compare(arguments, workspace, original, model);
  }
  const std::filesystem::path path = arguments.text("MODEL");
  const Report report =
      make_report(registry, model, pipeline, (path.parent_path().filename() / path.filename()).generic_string(),
                  diff ? &*diff : nullptr);
  print_warnings(report.warnings);
  write_file(arguments.text("--output"), report.html);
  print_line("wrote " + printable(arguments.text("--output")));
  return 0;
}

}  // namespace

Command report_command() {
  std::vector<Parameter> parameters = {
      option("-o,--output", "FILE", "The HTML file, which needs no network").required(),
      option("--against", "ORIGINAL", "Also show how each node stands to this model, as `diff` finds it")};
  std::ranges::move(comparison_parameters(), std::back_inserter(parameters));
  return {"report", "Write a web page with the graph, its shapes, the requirements, the cost and the memory plan",
          Command::Takes::Model, std::move(parameters), run_report};
}

}  // namespace onnxray::cli
