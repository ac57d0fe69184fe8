#pragma once

#include "onnxray/execution/input_sizes.h"
#include "verify/lifetime_check.h"
#include "verify/source_kernel_check.h"
#include "verify/value_check.h"

namespace onnxray::tools {

/// Runs a model node by node, and holds against each run what its file says, what the analyses say, and what the
/// definitions of its operators say.
class Verifier final : private execution::Supervisor {
 public:
  /// `annotated` is a clone of the analyzed model that has the annotations of `analyses`, which must outlive this.
  Verifier(Analyses& analyses, const Model& annotated);

  /// `inputs` has a datum for each graph input, or None for its default. Returns the outputs, or nothing if a false
  /// claim ended the run. Throws Error if the model refuses the data.
  ///
  /// Where data decides an output's shape, the declared one tells what data the model is meant for. Inputs that are
  /// `made_up` and give another shape are refused; other inputs prove the declaration false.
  std::optional<std::vector<Datum>> run(const std::vector<Datum>& inputs, bool made_up, RunObserver* observer);

  [[nodiscard]] Findings& findings() { return findings_; }
  /// What the file's annotations assume of the input sizes.
  [[nodiscard]] const Assumptions& assumptions() const { return claims_.front().assumptions; }
  /// Whether every node that has run so far gives the same outputs in each run.
  [[nodiscard]] bool is_deterministic() const { return is_deterministic_; }
  [[nodiscard]] bool has_met_source_kernels() const { return source_kernels_.has_met_any(); }

 private:
  /// One run of one graph of the model itself. Nothing is claimed of the bodies of its calls.
  struct GraphRun {
    std::vector<LifetimeCheck> lifetimes = {};
    std::unordered_map<const Value*, Datum> unreleased = {};
  };

  std::vector<Datum> run_graph(const Graph& graph, std::span<const Datum> inputs, const Proceed& proceed) override;
  std::vector<Datum> run_node(const Node& node, std::span<const Datum> operands, const Proceed& proceed) override;
  void check_claims(const Node& node, std::span<const Datum> operands, std::span<const Datum> outputs);
  std::vector<Datum> noting_faults(const Proceed& step);
  [[nodiscard]] bool depends_on_data(const Value& value) const;
  void check_value(const Value& value, const Datum& datum);

  const Registry& registry_;
  const Model& model_;
  const Shapes& shapes_;
  execution::Interpreter interpreter_;
  execution::InputSizes input_sizes_;
  bool may_overwrite_inputs_;
  Findings findings_;
  SourceKernelCheck source_kernels_;
  std::vector<Claims> claims_;
  std::vector<ValueCheck> value_checks_;
  bool is_deterministic_ = true;

  // Of the run that is under way.
  std::vector<size_t> authors_;  ///< those whose assumptions it meets
  Bindings sizes_;
  bool is_made_up_ = false;
  std::vector<GraphRun> graph_runs_;  ///< the innermost is last
  std::optional<Diagnostic> fatal_;
};

}  // namespace onnxray::tools
