#include <fmt/format.h>

#include "compare/random_values.h"
#include "onnxray/flow/dataflow.h"
#include "onnxray/tools/compare.h"
#include "trials/trials.h"

namespace onnxray::tools {

ValueMap<bool> random_values(const Registry& registry, const Model& model, const std::set<const Node*>& fixed) {
  const auto transfer = [&](Flow<bool>& flow) {
    const Operator* definition = fixed.contains(&flow.node()) ? nullptr : flow.definition();
    flow.set_outputs(flow.any_input() || (definition != nullptr && !definition->is_deterministic(flow.node())));
  };
  return Dataflow<bool>{.join = std::logical_or(), .transfer = transfer, .control_edges = true}.solve(registry, model);
}

Agreement compare_models(const Registry& registry, const Model& changed, const Model& original,
                         const TrialOptions& trials, double tolerance) {
  const Graph& graph = original.graph();
  if (const size_t count = changed.graph().outputs().size(); count != graph.outputs().size())
    return {Diagnostic{"", fmt::format("the number of outputs is {}, not {}", count, graph.outputs().size())}};
  const Session before(registry, original.clone(), trials.session);
  const Session after(registry, changed.clone(), trials.session);
  const ValueMap<bool> is_random = random_values(registry, original);

  Agreement agreement;
  std::optional<Error> refusal;
  const auto attempt = [&](const Inputs& inputs) {
    if (agreement.difference) return true;
    Outputs expected;
    try {
      expected = before.run(inputs, trials.observer);
    } catch (const Error& error) {
      if (!refusal) refusal = error;
      return false;
    }
    agreement.runs.push_back(describe_inputs(graph, inputs));
    try {
      const Outputs outputs = after.run(inputs, trials.observer);
      for (size_t i = 0; i < expected.size(); ++i) {
        const Value& output = *graph.outputs()[i];
        if (is_random[output]) continue;
        ++agreement.values;
        if (const auto how = difference(outputs[i], expected[i], tolerance))
          throw Error("output " + in_quotes(output.name()), *how);
      }
    } catch (const Error& error) {
      agreement.difference = error.diagnostic();
    }
    return true;
  };
  if (!lacks_inputs(graph, trials.inputs)) {
    if (!attempt(trials.inputs)) throw refusal.value();
    return agreement;
  }
  Analyses analyses(registry, original, trials.session.analysis);
  run_trials(graph, analyses.get<Shapes>(), {trials.inputs, trials.seed, trials.runs}, attempt);
  if (agreement.runs.empty()) throw refusal_of_all_trials(refusal);
  return agreement;
}

}  // namespace onnxray::tools
