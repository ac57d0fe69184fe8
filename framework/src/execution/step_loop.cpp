#include "execution/step_loop.h"

#include <fmt/core.h>

#include "onnxray/execution/interpreter.h"

namespace onnxray::execution {

void require_inputs(const Graph& graph, size_t count) {
  const auto ports = graph.inputs();
  if (count == ports.size() || (count < ports.size() && ports[count]->initializer())) return;
  throw Error(
      fmt::format("the graph {} takes {} inputs, but is given {}", in_quotes(graph.name()), ports.size(), count));
}

std::vector<Datum> in_call(const Node& call, const std::function<std::vector<Datum>()>& run_body) {
  try {
    std::vector<Datum> results = run_body();
    results.resize(call.outputs().size());
    return results;
  } catch (const Disagreement&) {
    throw;
  } catch (const Error& error) {
    throw error.with_note("in the function that " + call.place() + " calls");
  }
}

}  // namespace onnxray::execution
