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
      : NodeContext(node, definition), resources_(&resources), is_taken_(node.inputs().size()) {}

  [[nodiscard]] const StepResources& resources() const { return *resources_; }
  /// Unknown for an omitted input.
  [[nodiscard]] ElementType type(size_t input) const;
  [[nodiscard]] const Shape& shape(size_t input) const { return shape_of(*node().input(input)); }
  [[nodiscard]] const Shape& output_shape() const { return shape_of(*node().output(0)); }
  [[nodiscard]] ElementType output_type() const {
    return resources_->program.shapes().type(*node().output(0)).element_type;
  }
  [[nodiscard]] size_t rank(size_t input) const { return shape(input).size(); }
  /// Whether all inputs that are present are floats, and there is only the first output.
  [[nodiscard]] bool is_plain_float() const;
  /// Whether the result may be a few units in the last place off, as no Floor, Cast or comparison would see it.
  [[nodiscard]] bool may_approximate() const { return resources_->steps_before_layers.allows(node()); }

  /// Whether the input is present and the same in every run.
  [[nodiscard]] bool is_constant(size_t input) const;
  /// The elements of such an input; none for an omitted one.
  template <class T> [[nodiscard]] std::vector<T> constant(size_t input) const {
    return has_input(input) ? resources_->program.constant(*node().input(input)).tensor().to_vector<T>()
                            : std::vector<T>();
  }
  /// Takes a constant to pack it. The step will then find that input omitted.
  [[nodiscard]] Weights take(size_t input);
  [[nodiscard]] const std::vector<bool>& taken() const { return is_taken_; }

  /// Says that the step can do with empty inputs. Otherwise those go to the reference kernel, if there is one.
  void accept_empty_inputs() { accepts_empty_ = true; }
  [[nodiscard]] bool accepts_empty_inputs() const { return accepts_empty_ || !definition().kernel; }

 private:
  [[nodiscard]] const Shape& shape_of(const Value& value) const;

  const StepResources* resources_;
  std::vector<bool> is_taken_;
  bool accepts_empty_ = false;
};

/// What makes the step for an operator, by `Operator::key()`.
using StepMakers = std::map<std::string, std::function<StepFunction(StepBuilder&)>, std::less<>>;

}  // namespace onnxray::cpu
