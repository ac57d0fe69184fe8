#include "prepare/equivalence.h"

#include <algorithm>

#include "data/difference.h"
#include "data/given_inputs.h"
#include "data/trials.h"
#include "onnxray/flow/walk.h"
#include "run/backend_choice.h"
#include "run/progress.h"

namespace onnxray::cli {
namespace {

bool draws_randomly(const Registry& registry, const Node& node) {
  return any_node_within(node, [&](const Node& inner) {
    const Operator* definition = registry.find_operator(inner);
    return definition != nullptr && !definition->is_deterministic(inner);
  });
}

/// The values of the main graph that differ from run to run.
ValueMap<bool> random_values(const Registry& registry, const Model& model) {
  ValueMap<bool> is_random(model);
  const auto varies = [&](const Value* value) { return value != nullptr && is_random[*value]; };
  for (const Node* node : model.graph().nodes()) {
    const bool random = std::ranges::any_of(node->inputs(), varies) || std::ranges::any_of(node->captures(), varies) ||
                        draws_randomly(registry, *node);
    for (const Value* output : node->outputs()) {
      if (output != nullptr) is_random[*output] = random;
    }
  }
  return is_random;
}

class EquivalenceCheck {
 public:
  EquivalenceCheck(const Registry& registry, Session before, Session after, double tolerance)
      : before_(std::move(before)),
        after_(std::move(after)),
        is_random_(random_values(registry, before_.model())),
        tolerance_(tolerance) {}

  /// Returns whether the original accepted the inputs.
  bool attempt(const Inputs& inputs) {
    const Graph& graph = before_.model().graph();
    Outputs expected;
    try {
      expected = before_.run(inputs, Progress("running the original").observer());
    } catch (const Error& error) {
      if (!refusal) refusal = error;
      return false;
    }
    runs.push_back(describe_inputs(graph, inputs));
    try {
      const Outputs outputs = after_.run(inputs, Progress("running the prepared model").observer());
      for (size_t i = 0; i < expected.size(); ++i) {
        const Value& output = *graph.outputs()[i];
        const auto how = is_random_[output] ? std::nullopt : difference(outputs[i], expected[i], tolerance_);
        if (how) throw Error("output " + in_quotes(output.name()), *how);
      }
    } catch (const Error& error) {
      throw error.with_note("the prepared model differs from the original, with " + runs.back())
          .with_note("nothing was written");
    }
    return true;
  }

  std::vector<std::string> runs;
  std::optional<Error> refusal;

 private:
  Session before_;
  Session after_;
  ValueMap<bool> is_random_;
  double tolerance_;
};

}  // namespace

std::vector<Parameter> equivalence_parameters() {
  std::vector<Parameter> parameters = input_parameters();
  for (const Parameter& parameter : backend_parameters()) {
    // The tuned backends apply rewrites of their own to both models.
    parameters.push_back(parameter.names == "--backend" ? parameter.with_default("reference") : parameter);
  }
  parameters.push_back(
      option("--tolerance", "SHARE", "With --verify: the error allowed, as a share of the largest value")
          .with_default("0.001"));
  return parameters;
}

std::vector<std::string> check_equivalence(const Arguments& arguments, const Registry& registry, const Model& original,
                                           const AnalysisSettings& settings, const Model& rewritten) {
  constexpr size_t ordinary_runs = 2;
  EquivalenceCheck check(registry, {registry, original.clone(), session_options(arguments, settings)},
                         {registry, rewritten.clone(), session_options(arguments, settings)},
                         arguments.number("--tolerance"));
  const Graph& graph = original.graph();
  const Inputs given = given_inputs(arguments, graph, settings);
  if (!lacks_inputs(graph, given)) {
    if (!check.attempt(given)) throw check.refusal.value();
    return check.runs;
  }
  Analyses analyses(registry, original, settings);
  run_trials(graph, analyses.get<Shapes>(), {given, seed_argument(arguments), ordinary_runs},
             [&](const Inputs& inputs) { return check.attempt(inputs); });
  if (!check.runs.empty()) return check.runs;
  throw check.refusal.value().with_note(
      "the model refused all random data; give it some with --inputs DIR or -i NAME=DATA");
}

}  // namespace onnxray::cli
