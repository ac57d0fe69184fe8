#include "engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "node_setting.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/opkit/fusions.h"
#include "source_kernel.h"

namespace onnxray::gpu {

execution::Step DeviceEngine::step_for(const Node& node) {
  const Operator& definition = *program_.interpreter().definition(node);
  if (const auto* source = program_.registry().find_kernel(own_->name, node.domain(), node.op_type(), node.opset())) {
    if (!from_sources_.contains(source))
      from_sources_.emplace(source, implementation_of(*source, own_->prepare_source(*source)));
    return step_of(from_sources_.at(source), {node, definition});
  }
  if (program_.is_hosts_job(node)) return {};
  if (program_.interpreter().is_view(node)) {
    const ElementType from = program_.shapes().type(*node.input(0)).element_type;
    const ElementType to = program_.shapes().type(*node.output(0)).element_type;
    if (from == to || (stored(from) == from && stored(to) == to)) return {};
    return {.refusal = "it needs all 32 bits of a float"};
  }
  if (fusion::is_redefined(definition)) {
    return {.refusal = fmt::format("{} is defined by {}, and has no {} kernel", printable(definition.key()),
                                   in_quotes(definition.plugin), own_->language)};
  }
  const Implementation* built_in = own_->implementations.find(node.domain(), node.op_type());
  if (built_in == nullptr) return {.refusal = printable(definition.key()) + " has no " + own_->language + " kernel"};
  return step_of(*built_in, {node, definition});
}

execution::Step DeviceEngine::step_of(const Implementation& implementation, const NodeContext& node) {
  const auto [inputs, outputs] = NodeTypes(node.node(), program_.shapes().inference());
  execution::Step step{.refusal = ask(implementation, node, inputs, outputs)};
  if (!step.refusal) step.refusal = refuse_large_tensors(node.node());
  bool reads_data_on_host = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value* input = node.node().input(i);
    step.packed_inputs.push_back(input != nullptr && weights_.has(*input));
    const bool is_read_on_host = node.definition().size_inputs.contains(i) ||
                                 node.definition().axes_inputs.contains(i) || implementation.host_inputs.contains(i);
    reads_data_on_host |= is_read_on_host && input != nullptr && program_.stage(*input) == Stage::Data;
    // Work items run in any order, so narrower results would land on elements that are yet to be read.
    if (implementation.in_place && context_->rules().in_place && !outputs.empty() &&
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
  return refusal_of(implementation, own_->language, Query(node.node(), node.definition(), inputs, outputs));
}

Refusal DeviceEngine::refuse_large_tensors(const Node& node) const {
  const int64_t limit = context_->rules().largest_tensor;
  for (const auto& values : {node.inputs(), node.outputs()}) {
    for (const Value* value : values) {
      if (value == nullptr || !program_.shapes().type(*value).is_tensor()) continue;
      const Type& type = program_.shapes().type(*value);
      const int64_t bytes = Type::tensor(stored(type.element_type), type.shape).byte_size().evaluate({}).value_or(0);
      if (bytes > limit) {
        return fmt::format("{} takes {}, and the device allows at most {} in one buffer", in_quotes(value->name()),
                           mebibytes(bytes), mebibytes(limit));
      }
    }
  }
  return std::nullopt;
}

Recording DeviceEngine::record(const Implementation& implementation, const NodeContext& node,
                               const execution::Call& call, bool sizes_may_change) {
  const auto content = [&](size_t input) {
    const execution::Slot& slot = call.input(input);
    return Tensor::borrow(slot.type, {slot.shape.begin(), slot.shape.end()}, slot.device->on_host());
  };
  NodeSetting setting{node, *context_, weights_, {}, {}, content, sizes_may_change};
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
  return context_->record(setting, [&](Recorder& step) {
    implementation.record(step);
    // Many operators copy or fill at some sizes only.
    const Operand y = step.output(0);
    if (is_among(y.type, Types::Movable)) step.copy({0}, {y, {1}}, {y, {1}});
  });
}

std::unique_ptr<execution::RunMemory> DeviceEngine::open_run() {
  constexpr size_t most_idle_queues = 8;
  const auto give_back = [this](Queue* returned) {
    std::unique_ptr<Queue> queue(returned);
    queue->reset();
    const std::lock_guard guard(queues_lock_);
    if (idle_queues_.size() < most_idle_queues) idle_queues_.push_back(std::move(queue));
  };
  std::unique_lock guard(queues_lock_);
  if (idle_queues_.empty()) idle_queues_.push_back(context_->open_queue());
  Queue* taken = idle_queues_.back().release();
  idle_queues_.pop_back();
  guard.unlock();
  return std::make_unique<DeviceRun>(*context_, weights_, std::shared_ptr<Queue>(taken, give_back));
}

}  // namespace onnxray::gpu
