#pragma once

#include "onnxray/execution/interpreter.h"
#include "session/input_check.h"

namespace onnxray::tools {

/// Runs a model as it stands, by its reference kernels, so that each value of its main graph can be seen.
class ModelRunner {
 public:
  /// May replace the datum.
  using Watch = std::function<void(const Value&, Datum&)>;
  /// No Error, so that the executor lets it pass.
  struct Endless {};
  struct Progress {
    int64_t most_work = 0;
    int64_t work = 0;
    const Node* running = nullptr;
  };

  ModelRunner(const Registry& registry, const Model& model, const AnalysisSettings& settings, RunObserver* observer);

  /// Each node that has no kernel.
  [[nodiscard]] std::vector<Diagnostic> refusals() const;
  /// Gives the outputs by their values. Throws Error if the model refuses the data.
  /// Throws Endless if a loop iterates after more than `most_work`.
  std::map<const Value*, Datum> run(const Inputs& inputs, const Watch& watch, int64_t most_work = INT64_MAX);
  /// Of the last run: 1 for each iteration of a loop, and for each KiB that a node gave.
  [[nodiscard]] int64_t work() const { return progress_.work; }
  /// The node of the main graph at which the last run failed, if it did at one.
  [[nodiscard]] const Node* failed_node() const { return progress_.running; }

 private:
  const Graph& graph_;
  Analyses analyses_;
  execution::Interpreter interpreter_;
  InputCheck check_;
  RunObserver* observer_;
  Progress progress_;
};

/// A tensor of other numbers as one of `type`; anything else as it is.
Datum converted(const Datum& datum, ElementType type);

}  // namespace onnxray::tools
