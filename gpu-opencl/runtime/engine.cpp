#include "runtime/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/execution/concrete.h"
#include "onnxray/opkit/fusions.h"
#include "operators/operators.h"
#include "operators/strided.h"
#include "runtime/source_kernels.h"

namespace onnxray::opencl {
namespace {

/// Why the implementation cannot run the node, or nothing. What is unknown about a type is no reason.
Refusal refusal_of(const Implementation& implementation, const Query& node) {
  const auto is_refused = [&](const Type& type) {
    if (type.kind == Type::Kind::Unknown) return false;
    return !type.is_tensor() ||
           (type.element_type != ElementType::Unknown && !is_among(type.element_type, implementation.types));
  };
  const auto reason = [](std::string_view side, size_t index, const Type& type) {
    return fmt::format("{} {} is {}, which its OpenCL kernel does not take", side, index, type.to_string());
  };
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!implementation.host_inputs.contains(i) && is_refused(node.input_type(i))) {
      return reason("input", i, node.input_type(i));
    }
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    if (is_refused(node.output_type(i))) return reason("output", i, node.output_type(i));
  }
  return implementation.refuses ? implementation.refuses(node) : std::nullopt;
}

/// Only a compiled kernel tells how large its work-groups may be, so smaller ones are tried until they fit.
Recording record_launches(const Implementation& implementation, const NodeContext& node, StepSetting& setting) {
  for (;; setting.device.largest_group /= 2) {
    try {
      Recording recording;
      StepRecorder step(node.node(), node.definition(), setting, recording);
      implementation.record(step);
      // Many operators copy or fill at some sizes only.
      if (const Operand y = step.output(0); is_among(y.type, Types::Movable)) copy_view(step, {0}, {y, {1}}, {y, {1}});
      return recording;
    } catch (const GroupTooLarge&) {
      if (setting.device.largest_group <= 1) throw;
    }
  }
}

}  // namespace

execution::Step DeviceEngine::step_for(const Node& node) {
  const Operator& definition = *program_.interpreter().definition(node);
  if (const auto* source = program_.registry().find_kernel("opencl", node.domain(), node.op_type(), node.opset()))
    return step_of(from_sources_.try_emplace(source, implementation_of(*source)).first->second, {node, definition});
  if (program_.is_hosts_job(node)) return {};
  if (program_.interpreter().is_view(node)) {
    const ElementType from = program_.shapes().type(*node.input(0)).element_type;
    const ElementType to = program_.shapes().type(*node.output(0)).element_type;
    if (from == to || (stored(from) == from && stored(to) == to)) return {};
    return {.refusal = "it needs all 32 bits of a float"};
  }
  if (fusion::is_redefined(definition)) {
    return {.refusal = fmt::format("{} is defined by {}, without an OpenCL kernel", printable(definition.key()),
                                   in_quotes(definition.plugin))};
  }
  const Implementation* built_in = built_in_implementations().find(node.domain(), node.op_type(), node.opset());
  if (built_in == nullptr) return {.refusal = printable(definition.key()) + " has no OpenCL kernel"};
  return step_of(*built_in, {node, definition});
}

execution::Step DeviceEngine::step_of(const Implementation& implementation, const NodeContext& node) {
  const auto types_of = [&](std::span<const Value* const> values) {
    std::vector<Type> types;
    for (const Value* value : values) types.push_back(value != nullptr ? program_.shapes().type(*value) : Type());
    return types;
  };
  const std::vector<Type> inputs = types_of(node.node().inputs());
  const std::vector<Type> outputs = types_of(node.node().outputs());
  execution::Step step{.refusal = ask(implementation, node, inputs, outputs)};
  bool reads_data_on_host = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value* input = node.node().input(i);
    step.packed_inputs.push_back(input != nullptr && weights_.has(*input));
    const bool is_read_on_host = node.definition().size_inputs.contains(i) ||
                                 node.definition().axes_inputs.contains(i) || implementation.host_inputs.contains(i);
    reads_data_on_host |= is_read_on_host && input != nullptr && program_.stage(*input) == Stage::Data;
    // Work items run in any order, so narrower results would land on elements that are yet to be read.
    if (implementation.in_place && !outputs.empty() &&
        bit_width(stored(inputs[i].element_type)) == bit_width(stored(outputs[0].element_type)))
      step.overwrites.insert(i);
  }
  const auto is_open = [&](const Value* value) {
    return value != nullptr && !execution::extents_of(program_.shapes().type(*value));
  };
  const bool sizes_may_change =
      std::ranges::any_of(node.node().inputs(), is_open) || std::ranges::any_of(node.node().outputs(), is_open);
  step.run = [=, this, &implementation](const execution::Call& call) {
    const auto record_now = [&] { return record(implementation, node, call, sizes_may_change); };
    const auto recording =
        reads_data_on_host ? std::make_shared<const Recording>(record_now()) : call.for_these_sizes(record_now);
    static_cast<DeviceRun&>(call.memory).queue().enqueue(*recording, node.node(), [&](const Operand& operand) {
      const bool is_output = operand.home == Operand::Home::Output;
      return DeviceRun::buffer(*(is_output ? call.output(operand.index) : call.input(operand.index)).device);
    });
  };
  return step;
}

Refusal DeviceEngine::ask(const Implementation& implementation, const NodeContext& node, std::span<const Type> inputs,
                          std::span<const Type> outputs) const {
  std::vector<bool> constants;
  for (const Value* input : node.node().inputs()) constants.push_back(input != nullptr && weights_.has(*input));
  return refusal_of(implementation,
                    Query(LaunchContext(node.node(), node.definition(), inputs, outputs), std::move(constants)));
}

Recording DeviceEngine::record(const Implementation& implementation, const NodeContext& node,
                               const execution::Call& call, bool sizes_may_change) {
  const auto content = [&](size_t input) {
    const execution::Slot& slot = call.input(input);
    return Tensor::borrow(slot.type, {slot.shape.begin(), slot.shape.end()}, slot.device->on_host());
  };
  StepSetting setting{*context_, context_->device().traits, weights_, {}, {}, content, sizes_may_change};
  const auto describe = [&](std::span<const Value* const> values, Operand::Home home, std::vector<Operand>& operands) {
    std::vector<Type> types(values.size());
    operands.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == nullptr) continue;
      const execution::Slot& slot = home == Operand::Home::Input ? call.input(i) : call.output(i);
      const Value* constant = weights_.has(*values[i]) ? values[i] : nullptr;
      auto [type, shape] = constant != nullptr ? weights_.outline(*constant)
                                               : std::pair(slot.type, Sizes(slot.shape.begin(), slot.shape.end()));
      if (constant == nullptr && slot.device == nullptr) throw Error(in_quotes(values[i]->name()) + " is text");
      types[i] = Type::tensor(type, Shape(shape.begin(), shape.end()));
      operands[i] = {stored(type), std::move(shape), home, i, nullptr, constant};
    }
    return types;
  };
  const std::vector<Type> inputs = describe(node.node().inputs(), Operand::Home::Input, setting.inputs);
  const std::vector<Type> outputs = describe(node.node().outputs(), Operand::Home::Output, setting.outputs);
  if (const Refusal refusal = ask(implementation, node, inputs, outputs)) throw Error(*refusal);
  return record_launches(implementation, node, setting);
}

std::unique_ptr<execution::RunMemory> DeviceEngine::open_run() {
  constexpr size_t most_idle_lanes = 8;
  const auto give_back = [this](Lane* returned) {
    std::unique_ptr<Lane> lane(returned);
    lane->queue.reset();
    const std::lock_guard guard(lanes_lock_);
    if (idle_lanes_.size() < most_idle_lanes) idle_lanes_.push_back(std::move(lane));
  };
  std::unique_lock guard(lanes_lock_);
  if (idle_lanes_.empty()) idle_lanes_.push_back(std::make_unique<Lane>(*context_));
  Lane* taken = idle_lanes_.back().release();
  idle_lanes_.pop_back();
  guard.unlock();
  return std::make_unique<DeviceRun>(*context_, weights_, std::shared_ptr<Lane>(taken, give_back));
}

}  // namespace onnxray::opencl
