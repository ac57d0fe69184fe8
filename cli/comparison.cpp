#include "comparison.h"

#include <algorithm>

#include "given_inputs.h"
#include "output.h"
#include "progress.h"

namespace onnxray::cli {

std::vector<Parameter> comparison_parameters() {
  std::vector<Parameter> parameters = {
      option("--tolerance", "SHARE", "The error allowed in a run, as a share of an output's largest value")
          .with_default("0.001")};
  std::ranges::move(input_parameters(), std::back_inserter(parameters));
  return parameters;
}

const Model& load_other_model(const Workspace& workspace, const std::string& path) {
  Model& model = keep(Model::load(path, workspace.pipeline.limits));
  if (workspace.pipeline.constant_weights) model.graph().fix_initializers();
  print_warnings(model.warnings());
  return model;
}

ModelDiff compare(const Arguments& arguments, const Workspace& workspace, const Model& a, const Model& b) {
  const AnalysisSettings& settings = workspace.pipeline.settings;
  ModelDiff found = [&] {
    Progress progress("comparing");
    return diff_models(workspace.registry, a, b,
                       {given_inputs(arguments, a.graph(), settings), seed_argument(arguments),
                        arguments.number("--tolerance"), settings, progress.observer()});
  }();
  print_warnings(found.warnings);
  return found;
}

}  // namespace onnxray::cli
