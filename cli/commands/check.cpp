#include <fmt/format.h>

#include "backend_choice.h"
#include "commands.h"
#include "onnxray/backend.h"
#include "onnxray/tools/target.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int check_target(const Arguments& arguments) {
  for (const Parameter& parameter : backend_parameters()) {
    if (arguments.has(parameter.key()) && arguments.text(parameter.key()) != parameter.fallback)
      throw UsageError{parameter.key() + " is about a backend, so it does not go with --target"};
  }
  const Target target = Target::load(arguments.text("--target"));
  const Workspace& workspace = open_workspace(arguments);
  Analyses& analyses = keep(Analyses(workspace.registry, workspace.model, workspace.pipeline.settings));
  const std::vector<Diagnostic> refusals = target.refusals(analyses);
  print_warnings(analyses.warnings());
  if (arguments.has("--json")) {
    print_findings(Json::object().add("target", target.name()).add("refusals", diagnostics_json(refusals)));
  } else if (refusals.empty()) {
    print_line("the target " + in_quotes(target.name()) + " takes every node");
  }
  if (refusals.empty()) return 0;
  Diagnostic summary{"", "the model does not meet the target " + in_quotes(target.name())};
  for (const auto& [place, message, notes] : refusals) {
    summary.notes.push_back(place.empty() ? message : fmt::format("{}: {}", place, message));
    for (const std::string& note : notes) summary.notes.push_back("  " + note);
  }
  throw Error(std::move(summary));
}

int run_check(const Arguments& arguments) {
  if (arguments.has("--target")) return check_target(arguments);
  const Workspace& workspace = open_workspace(arguments);
  SessionOptions options = session_options(arguments, workspace);
  options.rewrites = workspace.pipeline.rewrites(workspace.registry);
  const auto [backend, refusals, warnings] = Session::check(workspace.registry, workspace.model, std::move(options));
  print_warnings(warnings);
  if (arguments.has("--json")) {
    print_findings(Json::object().add("backend", backend).add("refusals", diagnostics_json(refusals)));
  } else if (refusals.empty()) {
    print_line("the backend " + in_quotes(backend) + " can run every node");
  }
  if (!refusals.empty()) throw refusal_error(backend, refusals);
  return 0;
}

}  // namespace

Command check_command() {
  std::vector<Parameter> parameters = backend_parameters();
  parameters.push_back(option("--target", "NAME|FILE", "Another runtime: onnxruntime, wonnx, udon, ..., or a profile"));
  parameters.push_back(flag("--json", "Print the findings as JSON"));
  return {"check", "List each node that a backend or another runtime cannot run, and why, without running anything",
          Command::Takes::Model, std::move(parameters), run_check};
}

}  // namespace onnxray::cli
