#include "backend_choice.h"
#include "commands.h"
#include "onnxray/backend.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int run_check(const Arguments& arguments) {
  const Workspace& workspace = open_workspace(arguments);
  SessionOptions options = session_options(arguments, workspace);
  options.rewrites = workspace.pipeline.rewrites(workspace.registry);
  const auto [backend, refusals, warnings] = Session::check(workspace.registry, workspace.model, std::move(options));
  print_warnings(warnings);
  if (arguments.has("--json")) {
    Json object = Json::object().add("backend", backend).add("refusals", diagnostics_json(refusals));
    print_json(object.add("warnings", diagnostics_json(warnings)));
  } else if (refusals.empty()) {
    print_line("the backend " + in_quotes(backend) + " can run every node");
  }
  if (!refusals.empty()) throw refusal_error(backend, refusals);
  return 0;
}

}  // namespace

Command check_command() {
  std::vector<Parameter> parameters = backend_parameters();
  parameters.push_back(flag("--json", "Print the findings as JSON"));
  return {"check", "List each node that a backend cannot run, and why, without running anything", Command::Takes::Model,
          std::move(parameters), run_check};
}

}  // namespace onnxray::cli
