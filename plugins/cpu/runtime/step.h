#pragma once

// A tuned kernel is made once for its node, and works out all that depends on sizes as it runs, so that a new input
// size costs next to nothing.

#include <map>

#include "cpu/runtime/thread_pool.h"
#include "cpu/runtime/weights.h"
#include "onnxray/execution/engine.h"
#include "onnxray/rewrite/rounding_guard.h"

namespace onnxray::cpu {

/// Nodes with a tensor of more axes go to the reference kernels.
constexpr size_t most_axes = 8;

using execution::Slot;

inline bool is_given(const Slot& slot) { return slot.type != ElementType::Unknown; }
/// Over the memory of a dense slot.
inline Tensor tensor_of(const Slot& slot) {
  return is_given(slot) ? Tensor::borrow(slot.type, {slot.shape.begin(), slot.shape.end()}, slot.data) : Tensor();
}

struct Call : execution::Call {
  const ThreadPool& pool;

  [[nodiscard]] const Kernels& kernels() const { return pool.kernels(); }
};

/// Is called from several threads at once. Null leaves the node to its reference kernel.
using StepFunction = std::function<void(const Call&)>;

/// What all steps of a program are made with.
struct StepResources {
  const execution::Program& program;
  const ThreadPool& pool;
  WeightMemory& memory;
  bool allows_winograd;
  rewrites::RoundingGuard all_steps;
  rewrites::RoundingGuard steps_before_layers;
};

/// A node whose inputs and outputs are tensors of known rank and of a type of whole bytes.
class StepBuilder : public NodeContext {
 public:
  StepBuilder(const StepResources& resources, const Node& node, const Operator& definition)
      : NodeContext(node, definition),
        resources_(&resources),
        step_{.packed_inputs = std::vector<bool>(node.inputs().size()), .accepts_empty_inputs = !definition.kernel} {}

  [[nodiscard]] const StepResources& resources() const { return *resources_; }
  /// Unknown for an omitted input.
  [[nodiscard]] ElementType type(size_t input) const;
  [[nodiscard]] const Shape& shape(size_t input) const { return shape_of(*node().input(input)); }
  [[nodiscard]] const Shape& output_shape() const { return shape_of(*node().output(0)); }
  /// Unknown if output 0 is omitted.
  [[nodiscard]] ElementType output_type() const {
    return has_output(0) ? resources_->program.shapes().type(*node().output(0)).element_type : ElementType::Unknown;
  }
  [[nodiscard]] size_t rank(size_t input) const { return shape(input).size(); }
  /// Whether all inputs that are present are floats, and there is only the first output.
  [[nodiscard]] bool is_plain_float() const;
  /// Whether the result may be a few units in the last place off, as no Floor, Cast or comparison would see it.
  [[nodiscard]] bool may_approximate() const { return resources_->steps_before_layers.allows(node()); }

  /// That, or it is a trained layer, whose sums no two runtimes round alike.
  [[nodiscard]] bool may_sum_in_any_order() const {
    return may_approximate() || resources_->steps_before_layers.is_layer(node());
  }

  /// Whether the input is present and the same in every run.
  [[nodiscard]] bool is_constant(size_t input) const;
  /// That, and its sizes are known and not 0.
  [[nodiscard]] bool has_weights(size_t input) const;
  /// The elements of such an input; none for an omitted one.
  template <class T> [[nodiscard]] std::vector<T> constant(size_t input) const {
    return has_input(input) ? resources_->program.constant(*node().input(input)).tensor().to_vector<T>()
                            : std::vector<T>();
  }
  /// Takes a constant to pack it. The step will then find that input omitted.
  [[nodiscard]] Weights take(size_t input);

  /// Says that the step can do with empty inputs. Otherwise those go to the reference kernel, if there is one.
  void accept_empty_inputs() { step_.accepts_empty_inputs = true; }
  /// Says that the step can read a cache that has room to grow.
  void reads_cache(execution::Step::Growth growth, std::function<bool(const execution::Call&)> only_appends = {});
  /// All that was said of the step.
  [[nodiscard]] const execution::Step& step() const { return step_; }

 private:
  [[nodiscard]] const Shape& shape_of(const Value& value) const;

  const StepResources* resources_;
  execution::Step step_;
};

/// What makes the step for an operator, by `Operator::key()`.
using StepMakers = std::map<std::string, std::function<StepFunction(StepBuilder&)>, std::less<>>;

}  // namespace onnxray::cpu
