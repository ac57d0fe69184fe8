#include "onnxray/tools/verify.h"

#include <fmt/format.h>

#include "commands.h"
#include "given_inputs.h"
#include "onnxray/results/dependence.h"
#include "output.h"
#include "progress.h"

namespace onnxray::cli {
namespace {

Verification verify_with_progress(const Arguments& arguments) {
  Workspace& workspace = open_workspace(arguments);
  if (arguments.has("--range"))
    add_stated_ranges(arguments, workspace.pipeline.settings.options[std::string(Dependence::name)]);
  Progress progress("verifying");
  TrialOptions trials = trial_options(arguments, workspace);
  trials.runs = arguments.integer("--runs");
  trials.observer = progress.observer();
  return verify(workspace.registry, workspace.model, workspace.pipeline, trials, arguments.text("MODEL"));
}

int run_verify(const Arguments& arguments) {
  const auto [faults, checked, runs, warnings] = verify_with_progress(arguments);
  print_warnings(warnings);
  for (const Diagnostic& fault : faults) print_error(fault);
  if (arguments.has("--json")) {
    Json checks = Json::object().add("shapes", checked.shapes).add("constants", checked.constants);
    checks.add("releases", checked.releases).add("inplace", checked.reuses).add("kernels", checked.kernels);
    checks.add("dependences", checked.dependences);
    print_findings(
        Json::object().add("runs", runs).add("checks", std::move(checks)).add("faults", diagnostics_json(faults)));
  } else {
    for (const std::string& run : runs) print_line("ran with " + run);
    print_line(fmt::format("checked {}, {}, {}, {}, {} and {}: {}", count_of(checked.shapes, "shape"),
                           count_of(checked.constants, "constant"), count_of(checked.releases, "release"),
                           count_of(checked.reuses, "in-place claim"), count_of(checked.dependences, "dependence"),
                           count_of(checked.kernels, "kernel call"),
                           faults.empty() ? "all hold" : count_of(std::ssize(faults), "fault")));
  }
  return faults.empty() ? 0 : 1;
}

}  // namespace

Command verify_command() {
  std::vector<Parameter> parameters = trial_parameters();
  parameters.push_back(option("--runs", "N", "How many runs on random data at ordinary sizes").with_default("3"));
  parameters.push_back(range_parameter());
  parameters.push_back(flag("--json", "Print the findings as JSON"));
  return {"verify", "Run the model, and check every annotation against what happens", Command::Takes::Model,
          std::move(parameters), run_verify};
}

}  // namespace onnxray::cli
