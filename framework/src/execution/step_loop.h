#pragma once

#include "onnxray/flow/liveness.h"
#include "onnxray/run_observer.h"
#include "onnxray/stop.h"

namespace onnxray::execution {

/// Throws Error unless the graph takes that many inputs, as the rest have defaults.
void require_inputs(const Graph& graph, size_t count);

/// The results of `run_body`, one for each output of the call. An error gets a note on where the call is.
std::vector<Datum> in_call(const Node& call, const std::function<std::vector<Datum>()>& run_body);

/// The loop over the steps of one graph. A runner holds the values of a run: it can `compute` a node, `wait` for that,
/// and `read` and `release` a value.
template <class Runner>
void run_steps(Runner& runner, std::span<const Node* const> order, const Liveness& liveness, RunObserver* observer) {
  for (const Node* node : order) {
    check_stop();
    if (observer != nullptr) observer->start(*node);
    runner.compute(*node);
    if (observer != nullptr) {
      runner.wait();
      observer->finish(*node);
      for (const Value* output : node->outputs()) {
        if (output != nullptr && observer->wants(*output)) observer->computed(*output, runner.read(output));
      }
    }
    for (const Value* dead : liveness.dead_after(*node)) runner.release(*dead);
  }
}

}  // namespace onnxray::execution
