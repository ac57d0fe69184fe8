#pragma once

#include "cpu/runtime/step.h"
#include "onnxray/execution/engine.h"

namespace onnxray::cpu {

struct Settings {
  int threads;
  Kernels kernels;
  bool allows_winograd;
};

/// A program with a tuned step for each node that has one, and a numbered slot for each value that steps touch.
class CpuEngine final : public execution::Engine {
 public:
  struct Task {
    const Node* node;
    Step step;
    std::vector<uint32_t> inputs = {};  ///< slots; 0 stays empty
    std::vector<uint32_t> outputs = {};
    std::vector<bool> is_taken = {};
    /// The input sizes decide all its shapes, and it has no strings.
    bool is_exact = false;
    bool accepts_empty_inputs = false;
  };
  /// A slot that each run fills in.
  struct Variable {
    const Value* value;
    uint32_t slot;
    uint32_t type;  ///< by `Program::type_index`
  };

  CpuEngine(const execution::Program& program, const StepTable& table, const Settings& settings);

  [[nodiscard]] std::unique_ptr<execution::Runner> specialize(
      std::shared_ptr<const execution::Schedule> schedule) override;
  [[nodiscard]] Dim bytes(const Value& value, const Type& type) const override;
  [[nodiscard]] bool may_overwrite(const Node& step, size_t input) const override;

  [[nodiscard]] const Team& team() const { return team_; }
  [[nodiscard]] const Task& task(const Node& node) const { return tasks_[task_index_[node]]; }
  [[nodiscard]] uint32_t slot(const Value& value) const { return slots_[value]; }
  /// Has the constants that tuned steps read.
  [[nodiscard]] const std::vector<Slot>& constant_frame() const { return constant_frame_; }
  /// The Data values of exact types, and the Sized values that tuned steps read.
  [[nodiscard]] const std::vector<Variable>& data_values() const { return data_values_; }
  [[nodiscard]] const std::vector<Variable>& sized_values() const { return sized_values_; }
  [[nodiscard]] const execution::BlockPool& arenas() const { return arenas_; }
  [[nodiscard]] const execution::BlockPool& results() const { return results_; }

  /// Runs the nodes inside subgraphs that have a tuned step.
  [[nodiscard]] const execution::Shortcut& nested_steps() const { return nested_steps_; }

 private:
  [[nodiscard]] Task make_task(const Node& node, const StepTable& table, const Workshop& workshop);
  uint32_t assign_slot(const Value* value);

  const execution::Program* program_;
  Kernels kernels_;
  execution::BlockPool arenas_;
  execution::BlockPool results_;
  execution::BlockPool scratch_;
  Team team_;
  WeightMemory memory_;
  std::vector<Task> tasks_;
  NodeMap<uint32_t> task_index_;
  ValueMap<uint32_t> slots_;
  std::vector<Slot> constant_frame_;
  std::vector<Variable> data_values_;
  std::vector<Variable> sized_values_;
  execution::Shortcut nested_steps_;
};

/// The maker of the node's step; null if there is none or the node has tensors that no step takes.
const StepTable::mapped_type* find_maker(const execution::Program& program, const StepTable& table, const Node& node);

/// Makes steps for the nodes inside subgraphs, which are neither fused nor planned.
execution::Shortcut make_nested_steps(const Workshop& workshop, const StepTable& table);

/// A slot over the tensor, which must outlive it.
Slot slot_of(const Tensor& tensor);

/// Whether a slot says all about the value: it is a tensor of an exact type other than string.
bool fits_slot(const execution::Program& program, const Value& value);

std::unique_ptr<execution::Runner> make_runner(const CpuEngine& engine,
                                               std::shared_ptr<const execution::Schedule> schedule);

}  // namespace onnxray::cpu
