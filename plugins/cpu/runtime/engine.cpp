#include "cpu/runtime/engine.h"

#include <algorithm>

#include "onnxray/opkit/fusions.h"
#include "onnxray/stop.h"

namespace onnxray::cpu {
namespace {

using execution::BlockPool;
using execution::likely_callers;
using execution::Program;
using execution::Stage;

bool suits_tuned_step(const Program& program, const Node& node, const Operator& definition) {
  const bool is_fused = node.domain() == fusion::domain;
  const auto suits = [&](const Value* value) {
    if (value == nullptr) return true;
    const Type& type = program.shapes().type(*value);
    return type.is_tensor() && type.shape && (is_fused || type.shape->size() <= most_axes) &&
           type.element_type != ElementType::Unknown && type.element_type != ElementType::String &&
           bit_width(type.element_type) % 8 == 0;
  };
  return (is_fused || fusion::is_standard(definition)) && node.output(0) != nullptr &&
         std::ranges::all_of(node.inputs(), suits) && std::ranges::all_of(node.outputs(), suits);
}

/// The value whose storage a view shares.
const Value* storage_of(const Program& program, const Value* value) {
  while (value->producer() != nullptr && program.interpreter().is_view(*value->producer())) {
    value = value->producer()->input(0);
  }
  return value;
}

}  // namespace

const StepTable::mapped_type* find_maker(const Program& program, const StepTable& table, const Node& node) {
  const Operator* definition = program.interpreter().definition(node);
  const auto maker = definition == nullptr ? table.end() : table.find(definition->key());
  return maker != table.end() && suits_tuned_step(program, node, *definition) ? &maker->second : nullptr;
}

Slot slot_of(const Tensor& tensor) {
  return {const_cast<std::byte*>(tensor.bytes().data()), tensor.shape(), tensor.size()};
}

bool fits_slot(const Program& program, const Value& value) {
  return program.has_exact_type(value) && program.shapes().type(value).element_type != ElementType::String;
}

CpuEngine::CpuEngine(const Program& program, const StepTable& table, const Settings& settings)
    : program_(&program),
      kernels_(settings.kernels),
      arenas_(BlockPool::Use::Arenas, likely_callers()),
      results_(BlockPool::Use::Results, (program.model().graph().outputs().size() + 1) * likely_callers()),
      scratch_(BlockPool::Use::Arenas, 2 * likely_callers()),
      team_(settings.threads, kernels_, scratch_),
      task_index_(program.model()),
      slots_(program.model()),
      constant_frame_(1) {
  for (const Value* input : program.model().graph().inputs()) {
    if (program.stage(*input) == Stage::Data) assign_slot(input);
  }
  const auto guard = [&](rewrites::Steps steps) {
    const auto type_of = [&](const Value& value) -> const Type& { return program.shapes().type(value); };
    return rewrites::RoundingGuard(program.registry(), program.model(), type_of, steps);
  };
  const Workshop workshop{program,
                          team_,
                          memory_,
                          settings.allows_winograd,
                          guard(rewrites::Steps::All),
                          guard(rewrites::Steps::BeforeLayers)};
  nested_steps_ = make_nested_steps(workshop, table);
  for (const Node* node : program.steps()) {
    check_stop();
    task_index_[*node] = tasks_.size();
    try {
      tasks_.push_back(make_task(*node, table, workshop));
    } catch (const Error& error) {
      throw error.at(node->place());
    }
  }
}

CpuEngine::Task CpuEngine::make_task(const Node& node, const StepTable& table, const Workshop& workshop) {
  Task task{&node, {}};
  if (const auto* maker = find_maker(*program_, table, node)) {
    StepBuilder builder(workshop, node, *program_->interpreter().definition(node));
    task.step = (*maker)(builder);
    task.accepts_empty_inputs = builder.accepts_empty_inputs();
    for (size_t index = 0; task.step && index < node.inputs().size(); ++index) {
      task.is_taken.push_back(builder.is_taken(index));
      task.inputs.push_back(builder.is_taken(index) ? 0 : assign_slot(node.input(index)));
    }
  }
  for (const Value* output : node.outputs()) task.outputs.push_back(assign_slot(output));
  const auto is_exact = [&](const Value* value) { return value == nullptr || fits_slot(*program_, *value); };
  task.is_exact = std::ranges::all_of(node.inputs(), is_exact) && std::ranges::all_of(node.outputs(), is_exact);
  return task;
}

uint32_t CpuEngine::assign_slot(const Value* value) {
  if (value == nullptr) return 0;
  uint32_t& slot = slots_[*value];
  if (slot != 0) return slot;
  slot = constant_frame_.size();
  const Stage stage = program_->stage(*value);
  constant_frame_.push_back(stage == Stage::Constant ? slot_of(program_->constant(*value).tensor()) : Slot());
  const Variable variable{value, slot, static_cast<uint32_t>(program_->type_index(*value))};
  if (stage == Stage::Sized) sized_values_.push_back(variable);
  if (stage == Stage::Data && fits_slot(*program_, *value)) data_values_.push_back(variable);
  return slot;
}

std::unique_ptr<execution::Runner> CpuEngine::specialize(std::shared_ptr<const execution::Schedule> schedule) {
  return make_runner(*this, std::move(schedule));
}

// A tuned step writes a graph's output straight into the memory that the caller gets.
Dim CpuEngine::bytes(const Value& value, const Type& type) const {
  return value.is_output() && task(*value.producer()).step ? Dim::unknown() : type.byte_size();
}

bool CpuEngine::may_overwrite(const Node& step, size_t input) const {
  const auto width = [&](const Value* value) { return bit_width(program_->shapes().type(*value).element_type); };
  // With narrower results, one thread would write where another has yet to read.
  if (task(step).step && width(step.input(input)) != width(step.output(0))) return false;
  // A product may write over its residual, but not if that is also its factor.
  return step.domain() != fusion::domain || input == 0 ||
         storage_of(*program_, step.input(0)) != storage_of(*program_, step.input(input));
}

}  // namespace onnxray::cpu
