#pragma once

#include "onnxray/datum.h"
#include "onnxray/graph.h"

namespace onnxray {

/// Watches one run, for a profile, a progress bar or a comparison. It is called on the thread that called `run`,
/// and may throw to end the run.
///
/// A backend may run a rewritten copy of the model, so match nodes and values by name. It reports only what it
/// computes during the run: no constants, no shape arithmetic, and nothing inside a fused step.
class ONNXRAY_API RunObserver {
 public:
  virtual ~RunObserver();

  /// The run begins, and will take this many nodes of the main graph.
  virtual void begin(size_t /*node_count*/) {}
  /// A node is about to run. The nodes of its subgraphs or function are reported before it finishes.
  virtual void start(const Node& /*node*/) {}
  /// It runs by its reference kernel, as the backend has no other for it. Views and control flow are not reported.
  virtual void uses_reference(const Node& /*node*/) {}
  /// It has run to its end, on a device too.
  virtual void finish(const Node& /*node*/) {}

  /// Whether to call `computed`, which may cost a copy from a device or from another layout.
  [[nodiscard]] virtual bool wants(const Value& /*value*/) const { return false; }
  /// An output of the node that has just finished, in the layout of ONNX. Clone `datum` to keep it.
  virtual void computed(const Value& /*value*/, const Datum& /*datum*/) {}
};

}  // namespace onnxray
