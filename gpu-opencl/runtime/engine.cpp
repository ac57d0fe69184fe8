#include "runtime/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/execution/concrete.h"
#include "runtime/run.h"

namespace onnxray::opencl {
namespace {

class DeviceRunner final : public execution::Runner {
 public:
  DeviceRunner(DeviceEngine& engine, std::shared_ptr<const execution::Schedule> schedule, Plans plans)
      : engine_(engine), schedule_(std::move(schedule)), plans_(std::move(plans)) {}

  [[nodiscard]] std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const override {
    const std::shared_ptr<Lane> lane = engine_.take_lane();
    return Run(engine_, *schedule_, plans_, *lane, observer).main_graph(inputs);
  }

 private:
  DeviceEngine& engine_;
  std::shared_ptr<const execution::Schedule> schedule_;
  Plans plans_;
};

/// Only a compiled kernel tells how large its work-groups may be, so smaller ones are tried until they fit.
Plan record_launches(const Implementation& implementation, const Node& node, const Operator& definition,
                     StepSetting& setting) {
  for (;; setting.device.largest_group /= 2) {
    try {
      Plan plan;
      Step step(node, definition, setting, plan);
      implementation.plan(step);
      return plan;
    } catch (const GroupTooLarge&) {
      if (setting.device.largest_group <= 1) throw;
    }
  }
}

}  // namespace

DeviceEngine::DeviceEngine(BackendContext& backend, std::shared_ptr<Context> context, const execution::Program& program,
                           std::vector<Diagnostic>& refusals)
    : context_(std::move(context)),
      program_(&program),
      weights_(*context_, program),
      routes_(backend, program, weights_, refusals) {}

Dim DeviceEngine::bytes(const Value& value, const Type& type) const {
  const bool is_computed_here = value.producer() != nullptr && routes_[*value.producer()].kind == Route::Kind::Kernels;
  const bool is_view = value.producer() != nullptr && may_share(*value.producer());
  if (!type.is_tensor() || !(is_computed_here || is_view)) return Dim::unknown();
  return Type::tensor(context_->stored(type.element_type), type.shape).byte_size();
}

bool DeviceEngine::may_overwrite(const Node& step, size_t input) const {
  // Work items run in any order, so narrower results would land on elements that are yet to be read.
  const auto width = [&](const Value* value) {
    return bit_width(context_->stored(program_->shapes().type(*value).element_type));
  };
  const Implementation* implementation = routes_[step].implementation;
  return implementation != nullptr && implementation->in_place && width(step.input(input)) == width(step.output(0));
}

bool DeviceEngine::is_planned_ahead(const Node& step) const {
  if (routes_[step].kind != Route::Kind::Kernels && routes_[step].kind != Route::Kind::View) return false;
  for (const auto values : {step.inputs(), step.outputs()}) {
    for (const Value* value : values) {
      if (value != nullptr && !program_->has_exact_type(*value)) return false;
    }
  }
  for (size_t i = 0; i < step.inputs().size(); ++i) {
    const bool is_data = step.input(i) != nullptr && program_->stage(*step.input(i)) == execution::Stage::Data;
    if (is_data && routes_.reads_on_host(step, i)) return false;
  }
  return true;
}

std::unique_ptr<execution::Runner> DeviceEngine::specialize(std::shared_ptr<const execution::Schedule> schedule) {
  const auto types_of = [&](std::span<const Value* const> values) {
    std::vector<Type> types;
    for (const Value* value : values) types.push_back(value != nullptr ? schedule->type(*value) : Type());
    return types;
  };
  Plans plans(program_->model());
  for (const Node* step : program_->steps()) {
    if (!is_planned_ahead(*step)) continue;
    plans[*step] = plan(*step, types_of(step->inputs()), types_of(step->outputs()),
                        [&](size_t input) { return schedule->known(*step->input(input)).tensor(); });
  }
  return std::make_unique<DeviceRunner>(*this, std::move(schedule), std::move(plans));
}

Plan DeviceEngine::plan(const Node& node, std::span<const Type> inputs, std::span<const Type> outputs,
                        std::function<Tensor(size_t)> content) {
  const auto operands = [&](std::span<const Value* const> values, std::span<const Type> types, Operand::Home home) {
    std::vector<Operand> made(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == nullptr) continue;
      std::optional<Sizes> shape = execution::extents_of(types[i]);
      if (!shape) {
        throw Error(fmt::format("{} is {}, but a kernel needs the sizes of its tensors beforehand",
                                in_quotes(values[i]->name()), types[i].to_string()));
      }
      made[i] = {context_->stored(types[i].element_type), std::move(*shape), home, i};
      if (weights_.has(*values[i])) made[i].constant = values[i];
    }
    return made;
  };
  try {
    const Implementation* implementation = routes_[node].implementation;
    if (const Refusal refusal = implementation != nullptr ? routes_.ask(node, inputs, outputs) : Refusal()) {
      throw Error(*refusal);
    }
    StepSetting setting{*context_,
                        context_->device().traits,
                        weights_,
                        operands(node.inputs(), inputs, Operand::Home::Input),
                        operands(node.outputs(), outputs, Operand::Home::Output),
                        std::move(content)};
    const auto has_elements = [](const Operand& output) { return output && output.size() != 0; };
    Plan made;
    if (implementation != nullptr && std::ranges::any_of(setting.outputs, has_elements)) {
      made = record_launches(*implementation, node, *program_->interpreter().definition(node), setting);
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      made.outputs.emplace_back(outputs[i].element_type, setting.outputs[i].shape);
    return made;
  } catch (const Error& error) {
    throw error.at(node.place());
  }
}

std::shared_ptr<Lane> DeviceEngine::take_lane() {
  constexpr size_t most_idle_lanes = 8;
  const std::lock_guard guard(lanes_lock_);
  if (idle_lanes_.empty()) idle_lanes_.push_back(std::make_unique<Lane>(*context_));
  Lane* taken = idle_lanes_.back().release();
  idle_lanes_.pop_back();
  return {taken, [this](Lane* returned) {
            std::unique_ptr<Lane> lane(returned);
            lane->queue.reset();
            const std::lock_guard returning(lanes_lock_);
            if (idle_lanes_.size() < most_idle_lanes) idle_lanes_.push_back(std::move(lane));
          }};
}

}  // namespace onnxray::opencl
