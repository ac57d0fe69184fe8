#pragma once

#include "onnxray/datum.h"
#include "onnxray/inferred.h"
#include "onnxray/node_context.h"

namespace onnxray {

/// What a kernel reads and writes. The operator's shape rule has accepted the inputs before the kernel is called;
/// the kernel checks only what is in the data, such as indices.
///
/// A kernel writes every element of its outputs: their memory may hold anything. An output that the definition
/// lets overwrite an input may be that input's memory. Inputs are never written otherwise.
class ONNXRAY_API KernelContext : public NodeContext {
 public:
  /// Runs a subgraph of the node on the given inputs.
  using SubgraphRunner = std::function<std::vector<Datum>(const Graph&, std::vector<Datum>)>;

  /// For executors. `types` are the outputs' types by the shape rule. A tensor that is in `outputs` beforehand is
  /// used as that output's memory; others are allocated when the kernel asks for them.
  KernelContext(const Node& node, const Operator& definition, std::span<const Datum> inputs,
                std::span<const Type> types, std::span<Datum> outputs, SubgraphRunner run_subgraph = {},
                uint64_t draw = 0);

  /// Fails if the input is omitted or no tensor.
  [[nodiscard]] const Tensor& input(size_t index) const;
  /// For sequences, maps and optionals. An omitted input is None.
  [[nodiscard]] const Datum& input_datum(size_t index) const;

  /// The output, with the type and shape that the rule gave. Fails if the node omits it: ask `has_output`.
  [[nodiscard]] Tensor output(size_t index);
  /// The same for an output whose shape depends on data.
  [[nodiscard]] Tensor output(size_t index, Sizes shape);
  /// What the rule said about an output.
  [[nodiscard]] const Type& output_type(size_t index) const;
  /// Gives an output as a whole; does nothing if the node omits it. `datum` may share memory with inputs.
  void set_output(size_t index, Datum datum);

  /// For an operator that is not deterministic: a number that differs each time that the session runs this node, and
  /// takes the same course in each session. A kernel mixes it into its seed.
  [[nodiscard]] uint64_t draw() const { return draw_; }

  /// The results share no memory with those of a later call.
  std::vector<Datum> run_subgraph(const Graph& graph, std::vector<Datum> inputs);

 private:
  std::span<const Datum> inputs_;
  std::span<const Type> types_;
  std::span<Datum> outputs_;
  SubgraphRunner run_subgraph_;
  uint64_t draw_;
};

}  // namespace onnxray
