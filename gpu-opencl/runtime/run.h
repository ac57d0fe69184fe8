#pragma once

#include "runtime/engine.h"

namespace onnxray::opencl {

/// For the steps whose sizes follow from those of the inputs. Other nodes are planned when they run.
using Plans = NodeMap<std::optional<Plan>>;

/// One run of a program. Nodes only add to the queue; the host waits where it needs a result.
class Run {
 public:
  /// All must outlive it.
  Run(DeviceEngine& engine, const execution::Schedule& schedule, const Plans& plans, Lane& lane, RunObserver* observer)
      : engine_(engine), schedule_(schedule), plans_(plans), lane_(lane), observer_(observer) {}

  [[nodiscard]] std::vector<Datum> main_graph(std::span<const Datum> inputs);
  [[nodiscard]] std::vector<Held> subgraph(const Graph& graph, std::vector<Held> inputs);

  [[nodiscard]] Datum on_host(const Held& held);
  /// The only element of a tensor.
  [[nodiscard]] int64_t integer(const Held& held) { return on_host(held).tensor().item<int64_t>(); }
  /// Elements [first, first + count) along `axis` of a tensor, in memory of their own.
  [[nodiscard]] Held slice(Held& tensor, size_t axis, int64_t first, int64_t count);
  /// The tensors, of which there is at least one, side by side along `axis`. Throws Error unless they fit.
  [[nodiscard]] Held concatenate(std::vector<Held> tensors, size_t axis);
  /// The same elements under another shape with as many of them.
  [[nodiscard]] static Held reshaped(Held tensor, Sizes shape);
  /// What the analysis says about a value at this run's input sizes.
  [[nodiscard]] Type proved_type(const Value& value) const;

 private:
  [[nodiscard]] const execution::Interpreter& interpreter() const { return schedule_.program().interpreter(); }
  [[nodiscard]] Held& held(const Value& value);
  [[nodiscard]] const BufferPtr& on_device(Held& tensor);
  [[nodiscard]] int64_t stored_bytes(const Held& tensor, size_t first_axis = 0) const;
  [[nodiscard]] Held out_of_arena(Held held);

  void run_node(const Node& node);
  [[nodiscard]] std::vector<Held> compute(const Node& node);
  [[nodiscard]] std::vector<Held> compute_on_host(const Node& node);
  [[nodiscard]] std::vector<Held> steer(const Node& node);
  [[nodiscard]] Plan plan_now(const Node& node);
  [[nodiscard]] Held view(const Node& node, const Plan& plan);
  [[nodiscard]] std::vector<Held> launch(const Node& node, const Plan& plan);

  DeviceEngine& engine_;
  const execution::Schedule& schedule_;
  const Plans& plans_;
  Lane& lane_;
  RunObserver* observer_;
  std::unordered_map<const Value*, Held> values_;
};

}  // namespace onnxray::opencl
