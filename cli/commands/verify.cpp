#include <fmt/format.h>

#include <filesystem>

#include "commands.h"
#include "data/difference.h"
#include "data/given_inputs.h"
#include "data/trials.h"
#include "onnxray/input_folder.h"
#include "output.h"
#include "run/backend_choice.h"
#include "run/progress.h"
#include "verify/verifier.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// Inputs outside those assumptions make no claim false, so they may be run.
Model without_annotated_assumptions(const Model& model) {
  Model plain = model.clone();
  record_annotated_assumptions(plain, {});
  return plain;
}

class Verification {
 public:
  Verification(const Arguments& arguments, Workspace& workspace)
      : arguments_(arguments),
        graph_(workspace.model.graph()),
        session_(workspace.registry, without_annotated_assumptions(workspace.model),
                 session_options(arguments, workspace.pipeline.settings)),
        analyses_(workspace.pipeline.analyze(workspace.registry, workspace.model)),
        verifier_(analyses_, annotated(analyses_)) {
    print_warnings(analyses_.warnings());
  }

  void run_all() {
    const Inputs given = given_inputs(arguments_, graph_, analyses_.settings());
    if (!given.empty() && !lacks_inputs(graph_, given)) {
      if (!attempt(given)) throw refusal_.value();
    }
    const Inputs kept = lacks_inputs(graph_, given) ? given : Inputs();
    const auto wanted = static_cast<size_t>(arguments_.integer("--runs"));
    const size_t made = run_trials(graph_, analyses_.get<Shapes>(),
                                   {kept, seed_argument(arguments_), wanted, verifier_.assumptions().dims},
                                   [&](const Inputs& inputs) { return attempt(inputs, true); });
    if (runs_.empty()) run_recorded_inputs();
    if (made < wanted && !runs_.empty()) {
      print_warnings(
          {{"", "fewer runs were made than asked for, as the model refused random data", {refusal_.value().what()}}});
    }
    if (!runs_.empty()) return;
    throw refusal_.value_or(Error("nothing was run"))
        .with_note("the model refused all random data; give it some with --inputs DIR or -i NAME=DATA");
  }

  int report() {
    const Findings& found = verifier_.findings();
    for (const Diagnostic& fault : found.faults) print_error(fault);
    if (arguments_.has("--json")) {
      Json checks = Json::object().add("shapes", found.shapes).add("constants", found.constants);
      checks.add("releases", found.releases).add("inplace", found.reuses).add("kernels", found.kernels);
      print_json(Json::object()
                     .add("runs", runs_)
                     .add("checks", std::move(checks))
                     .add("faults", diagnostics_json(found.faults)));
    } else {
      for (const std::string& run : runs_) print_line("ran with " + run);
      print_line(fmt::format(
          "checked {}, {}, {}, {} and {}: {}", count_of(found.shapes, "shape"), count_of(found.constants, "constant"),
          count_of(found.releases, "release"), count_of(found.reuses, "in-place claim"),
          count_of(found.kernels, "kernel call"),
          found.faults.empty() ? "all hold" : count_of(static_cast<int64_t>(found.faults.size()), "fault")));
    }
    return found.faults.empty() ? 0 : 1;
  }

 private:
  static Model annotated(const Analyses& analyses) {
    Model model = analyses.model().clone();
    Analyses again(analyses.registry(), model, analyses.settings());
    for (const Analyses::Named& result : analyses.results()) again.get(result.name);
    again.annotate(model);
    return model;
  }

  /// Two sizes for one name pass if the model can run with them.
  void check_inputs(const Inputs& inputs) const {
    try {
      session_.check_inputs(inputs);
    } catch (const Error&) {
      static_cast<void>(session_.run(inputs));
    }
  }

  /// Returns whether the model accepted the inputs.
  bool attempt(const Inputs& inputs, bool made_up = false) {
    std::vector<Datum> arranged;
    for (const Value* input : graph_.inputs()) {
      const auto found = inputs.find(input->name());
      arranged.push_back(found == inputs.end() ? Datum() : found->second);
    }
    std::optional<std::vector<Datum>> expected;
    try {
      check_inputs(inputs);
      Progress progress("verifying");
      expected = verifier_.run(arranged, made_up, progress.observer());
    } catch (const Error& error) {
      if (!refusal_) refusal_ = error;
      return false;
    }
    runs_.push_back(describe_inputs(graph_, inputs));
    if (expected && verifier_.findings().faults.empty()) check_session(inputs, *expected);
    return true;
  }

  /// The session rests on the memory plan and on the proved values of shape arithmetic, so this checks those.
  void check_session(const Inputs& inputs, const std::vector<Datum>& expected) {
    const double tolerance = session_.backend() == "reference"          ? 1e-6
                             : arguments_.text("--precision") == "fp16" ? 3e-2
                                                                        : 1e-3;
    try {
      const Outputs outputs = session_.run(inputs);
      for (size_t i = 0; verifier_.is_deterministic() && i < outputs.size(); ++i) {
        if (const std::optional<std::string> how = difference(outputs[i], expected[i], tolerance)) {
          throw Error("output " + in_quotes(graph_.outputs()[i]->name()), *how);
        }
      }
    } catch (const Error& error) {
      verifier_.findings().add(
          error.with_note("on the backend " + in_quotes(session_.backend()) + ", unlike node by node").diagnostic());
    }
  }

  /// ONNX's own convention for the data that goes with a model.
  void run_recorded_inputs() {
    const std::filesystem::path folder = std::filesystem::path(arguments_.text("MODEL")).parent_path();
    std::error_code absent;
    for (int number = 0;; ++number) {
      const std::filesystem::path data = folder / fmt::format("test_data_set_{}", number);
      if (!std::filesystem::is_directory(data, absent)) return;
      if (attempt(read_input_folder(data.string(), graph_))) runs_.back() += ", from " + printable(data.string());
    }
  }

  const Arguments& arguments_;
  const Graph& graph_;
  Session session_;
  Analyses analyses_;
  Verifier verifier_;
  std::vector<std::string> runs_;
  std::optional<Error> refusal_;
};

int run_verify(const Arguments& arguments) {
  Verification verification(arguments, open_workspace(arguments));
  verification.run_all();
  return verification.report();
}

}  // namespace

Command verify_command() {
  std::vector<Parameter> parameters = input_parameters();
  for (Parameter& parameter : backend_parameters()) {
    parameters.push_back(parameter.names == "--backend" ? parameter.with_default("reference") : parameter);
  }
  parameters.push_back(option("--runs", "N", "How many runs on random data at ordinary sizes").with_default("3"));
  parameters.push_back(flag("--json", "Print the findings as JSON"));
  return {"verify", "Run the model, and check every annotation against what happens", Command::Takes::Model,
          std::move(parameters), run_verify};
}

}  // namespace onnxray::cli
