#include "commands.h"
#include "given_inputs.h"
#include "onnxray/results/dependence.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int run_depends(const Arguments& arguments) {
  Workspace& workspace = open_workspace(arguments);
  AnalysisSettings& settings = workspace.pipeline.settings;
  Options& options = settings.options[std::string(Dependence::name)];
  add_stated_ranges(arguments, options);
  if (arguments.has("--largest-score")) options["largest_score"] = arguments.number("--largest-score");
  Analyses& analyses = keep(Analyses(workspace.registry, workspace.model, settings));
  const auto& dependence = analyses.get<Dependence>();
  print_warnings(analyses.warnings());
  if (arguments.has("--json")) {
    Json object = Json::object();
    dependence.model_json(object);
    print_findings(object);
  } else {
    for (const std::string& line : dependence.summary()) print_line(line);
  }
  return 0;
}

}  // namespace

Command depends_command() {
  return {"depends",
          "Find which part of each input a part of each output depends on",
          Command::Takes::Model,
          {range_parameter(),
           option("--largest-score", "X", "The largest magnitude of an attention score, which a mask must outweigh"),
           flag("--json", "Print the results as JSON")},
          run_depends};
}

}  // namespace onnxray::cli
