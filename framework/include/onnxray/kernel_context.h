#pragma once

#include "onnxray/datum.h"
#include "onnxray/inferred.h"
#include "onnxray/node_context.h"

namespace onnxray {

/// The trait of an operator whose kernel passes tensors on, whole or by `Tensor::copy_rows`, and reads only conditions
/// and counts. It runs beside any device without a kernel there, and the tensors stay where they are.
struct MovesTensors {
  static constexpr std::string_view name = "moves_tensors";
  struct Value {};
};

/// What an executor does for the kernel of one node. KernelContext explains the calls.
class ONNXRAY_API KernelHost {
 public:
  using StateMaker = std::function<std::shared_ptr<const void>()>;

  virtual ~KernelHost() = default;
  virtual std::vector<Datum> run_subgraph(const Graph& graph, std::vector<Datum> inputs) = 0;
  [[nodiscard]] virtual bool is_constant(size_t input) const = 0;
  virtual std::shared_ptr<const void> state(const StateMaker& make) = 0;
};

/// What a kernel reads and writes. The operator's shape rule has accepted the inputs before the kernel is called;
/// the kernel checks only what is in the data, such as indices.
///
/// A kernel writes every element of its outputs: their memory may hold anything. An output that the definition
/// lets overwrite an input may be that input's memory. Inputs are never written otherwise.
class ONNXRAY_API KernelContext : public NodeContext {
 public:
  /// For executors. `types` are the outputs' types by the shape rule. A tensor that is in `outputs` beforehand is
  /// used as that output's memory; others are allocated when the kernel asks for them.
  KernelContext(const Node& node, const Operator& definition, std::span<const Datum> inputs,
                std::span<const Type> types, std::span<Datum> outputs, KernelHost* host = nullptr, uint64_t draw = 0);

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

  /// What `make` gives, which may rest on the attributes and on these inputs alone. If those are constants or omitted,
  /// it is made once and kept for all runs and threads, as suits packed weights. A kernel has one such state.
  template <class Make>
  [[nodiscard]] const std::invoke_result_t<Make>& state_of(std::initializer_list<size_t> inputs, const Make& make) {
    using State = std::invoke_result_t<Make>;
    const auto make_shared = [&] { return std::shared_ptr<const void>(std::make_shared<State>(make())); };
    if (!state_) state_ = can_keep_state(inputs) ? host_->state(make_shared) : make_shared();
    return *static_cast<const State*>(state_.get());
  }

  /// The results share no memory with those of a later call.
  std::vector<Datum> run_subgraph(const Graph& graph, std::vector<Datum> inputs);

 private:
  [[nodiscard]] bool can_keep_state(std::initializer_list<size_t> inputs) const;

  std::span<const Datum> inputs_;
  std::span<const Type> types_;
  std::span<Datum> outputs_;
  KernelHost* host_;
  uint64_t draw_;
  std::shared_ptr<const void> state_;
};

}  // namespace onnxray
