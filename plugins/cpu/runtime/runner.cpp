// One run: tuned steps on bare slots, and all else on tensors by the reference kernels.

#include <algorithm>

#include "cpu/runtime/engine.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/execution/host_step.h"
#include "onnxray/stop.h"

namespace onnxray::cpu {
namespace {

using execution::Schedule;
using Task = CpuEngine::Task;

struct Extents {
  Sizes shape;
  int64_t size = -1;
};

class Run {
 public:
  Run(const CpuEngine& engine, const Schedule& schedule, std::span<const Extents> types, RunObserver* observer)
      : engine_(engine),
        schedule_(schedule),
        program_(schedule.program()),
        observer_(observer),
        arena_(engine.arenas().take(schedule.arena_bytes())),
        frame_(engine.constant_frame()),
        held_(frame_.size()),
        is_result_(frame_.size()) {
    for (const CpuEngine::Variable& variable : engine.data_values()) {
      const auto* extent = schedule.extent(*variable.value);
      const Extents& type = types[variable.type];
      frame_[variable.slot] = {extent == nullptr ? nullptr : arena_.get() + extent->offset, type.shape, type.size};
    }
    for (const CpuEngine::Variable& variable : engine.sized_values()) {
      frame_[variable.slot] = slot_of(schedule.known(*variable.value).tensor());
    }
  }

  std::vector<Datum> execute(std::span<const Datum> inputs) {
    const Graph& graph = program_.model().graph();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value& input = *graph.inputs()[i];
      if (program_.stage(input) != execution::Stage::Data) continue;
      if (fits_slot(program_, input)) {
        frame_[engine_.slot(input)] = slot_of(inputs[i].tensor());
      } else {
        hold(engine_.slot(input), inputs[i]);
      }
    }
    const execution::ArenaLayout& layout = schedule_.layout();
    if (observer_ != nullptr) observer_->begin(layout.order().size());
    for (const Node* node : layout.order()) {
      check_stop();
      if (observer_ != nullptr) observer_->start(*node);
      run_task(engine_.task(*node));
      if (observer_ != nullptr) report(*node);
      for (const Value* dead : layout.dead_after(*node)) held_[engine_.slot(*dead)].reset();
    }

    std::vector<Datum> results;
    results.reserve(graph.outputs().size());
    for (const Value* output : graph.outputs()) {
      const uint32_t slot = engine_.slot(*output);
      results.push_back(is_result_[slot] ? *held_[slot] : engine_.results().copy(read(output)));
      is_result_[slot] = false;
    }
    return results;
  }

 private:
  void run_task(const Task& task) {
    if (task.is_exact && schedule_.layout().is_view(*task.node)) {
      const uint32_t source = engine_.slot(*task.node->input(0));
      Slot& view = frame_[task.outputs[0]];
      if (source != 0 && !held_[source] && view.size == frame_[source].size) {
        view.data = frame_[source].data;
        return;
      }
    }
    const auto is_empty = [&](uint32_t slot) { return slot != 0 && frame_[slot].size == 0; };
    if (!task.step || (!task.accepts_empty_inputs && std::ranges::any_of(task.inputs, is_empty))) {
      return run_reference(*task.node);
    }
    try {
      if (task.is_exact) {
        place_outputs(task);
      } else if (!infer_outputs(task)) {
        return run_reference(*task.node);
      }
      const auto has_elements = [&](uint32_t slot) { return frame_[slot].size > 0; };
      if (std::ranges::any_of(task.outputs, has_elements))
        task.step({frame_.data(), task.inputs, task.outputs, engine_.team()});
    } catch (const execution::UnplannedShape&) {
      throw;
    } catch (const Error& error) {
      throw error.at(task.node->place());
    }
  }

  /// Finds memory for the outputs that are outside the arena.
  void place_outputs(const Task& task) {
    for (size_t i = 0; i < task.outputs.size(); ++i) {
      const Slot& slot = frame_[task.outputs[i]];
      if (task.outputs[i] == 0 || slot.data != nullptr) continue;
      allocate(task.outputs[i], schedule_.type(*task.node->output(i)).element_type,
               {slot.shape.begin(), slot.shape.end()});
    }
  }

  /// The same where shapes depend on data. False if even the shape rule does not know them.
  bool infer_outputs(const Task& task) {
    const Node& node = *task.node;
    std::vector<Datum> operands;
    for (size_t i = 0; i < task.inputs.size(); ++i) {
      operands.push_back(task.is_taken[i] ? without_content(*node.input(i)) : read(node.input(i)));
    }
    const std::vector<Type> types = output_types(node, *program_.interpreter().definition(node), operands);
    for (size_t i = 0; i < task.outputs.size(); ++i) {
      if (node.output(i) == nullptr) continue;
      std::optional<Sizes> shape = execution::extents_of(types[i]);
      if (!shape) return false;
      const uint32_t slot = task.outputs[i];
      const ElementType type = types[i].element_type;
      const auto* extent = schedule_.extent(*node.output(i));
      if (extent != nullptr && byte_size(type, element_count(*shape)) <= extent->bytes) {
        hold(slot, Tensor::borrow(type, std::move(*shape), arena_.get() + extent->offset));
      } else {
        allocate(slot, type, std::move(*shape));
      }
      if (!execution::fits(*held_[slot], schedule_.type(*node.output(i)))) {
        throw execution::UnplannedShape(node.place(), "its output has a shape with which the model cannot succeed");
      }
    }
    return true;
  }

  void run_reference(const Node& node) {
    std::vector<Datum> operands;
    for (const Value* operand : program_.interpreter().operands(node)) operands.push_back(read(operand));
    std::vector<Datum> outputs =
        execution::run_on_host(schedule_, node, operands, arena_.get(), observer_, &engine_.nested_steps());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (node.output(i) != nullptr) hold(engine_.slot(*node.output(i)), std::move(outputs[i]));
    }
  }

  void hold(uint32_t slot, Datum datum) {
    held_[slot] = std::make_unique<Datum>(std::move(datum));
    is_result_[slot] = false;
    if (held_[slot]->kind() == Datum::Kind::Tensor) frame_[slot] = slot_of(held_[slot]->tensor());
  }

  void allocate(uint32_t slot, ElementType type, Sizes shape) {
    hold(slot, engine_.results().tensor(type, std::move(shape)));
    is_result_[slot] = true;
  }

  [[nodiscard]] Datum read(const Value* value) const {
    if (value == nullptr) return {};
    if (program_.stage(*value) != execution::Stage::Data) return schedule_.known(*value);
    const uint32_t index = engine_.slot(*value);
    if (held_[index]) return *held_[index];
    const Slot& slot = frame_[index];
    return Tensor::borrow(schedule_.type(*value).element_type, {slot.shape.begin(), slot.shape.end()}, slot.data);
  }

  /// Stands for weights that were packed. No shape rule reads the elements of large ones.
  [[nodiscard]] Datum without_content(const Value& weights) const {
    const Type& type = schedule_.type(weights);
    std::optional<Sizes> shape = execution::extents_of(type);
    if (!shape || element_count(*shape) <= Inferred::max_elements) return read(&weights);
    return Tensor::borrow(type.element_type, std::move(*shape), nullptr);
  }

  void report(const Node& node) const {
    observer_->finish(node);
    for (const Value* output : node.outputs()) {
      if (output != nullptr && observer_->wants(*output)) observer_->computed(*output, read(output));
    }
  }

  const CpuEngine& engine_;
  const Schedule& schedule_;
  const execution::Program& program_;
  RunObserver* observer_;
  std::shared_ptr<std::byte> arena_;
  std::vector<Slot> frame_;
  /// For each slot, the datum that owns its memory or its shape, if it needs one.
  std::vector<std::unique_ptr<Datum>> held_;
  /// Whether that datum has memory of its own, so that the caller can have it.
  std::vector<bool> is_result_;
};

class CpuRunner final : public execution::Runner {
 public:
  CpuRunner(const CpuEngine& engine, std::shared_ptr<const Schedule> schedule)
      : engine_(engine), schedule_(std::move(schedule)) {
    for (const CpuEngine::Variable& variable : engine.data_values()) {
      if (variable.type >= types_.size()) types_.resize(variable.type + 1);
      Extents& type = types_[variable.type];
      if (type.size >= 0) continue;
      type.shape = execution::extents_of(schedule_->type(*variable.value)).value();
      type.size = element_count(type.shape);
    }
  }

  [[nodiscard]] std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const override {
    return Run(engine_, *schedule_, types_, observer).execute(inputs);
  }

 private:
  const CpuEngine& engine_;
  std::shared_ptr<const Schedule> schedule_;
  std::vector<Extents> types_;
};

}  // namespace

std::unique_ptr<execution::Runner> make_runner(const CpuEngine& engine, std::shared_ptr<const Schedule> schedule) {
  return std::make_unique<CpuRunner>(engine, std::move(schedule));
}

}  // namespace onnxray::cpu
