// Running nodes.

#include "runtime/run.h"

#include <fmt/format.h>

#include "onnxray/execution/concrete.h"
#include "onnxray/execution/host_step.h"
#include "onnxray/inference.h"
#include "onnxray/stop.h"

namespace onnxray::opencl {
namespace {

bool is_in_main_graph(const Value& value) { return value.graph().parent() == nullptr; }

/// Later steps were planned for the proved type, so another one must not reach them.
void require_proved_type(const Node& node, const Value& value, const Held& held, const Type& proved) {
  if (held.kind != Datum::Kind::Tensor) {
    if (proved.is_tensor()) throw Error(node.place(), in_quotes(value.name()) + " is no tensor");
    return;
  }
  const Tensor outline = Tensor::borrow(held.type, held.shape, nullptr);
  if (execution::fits(outline, proved)) return;
  throw execution::UnplannedShape(
      node.place(), fmt::format("{} is {}, but the model can succeed only if it is {}", in_quotes(value.name()),
                                execution::describe(outline), proved.to_string()));
}

}  // namespace

std::vector<Datum> Run::main_graph(std::span<const Datum> inputs) {
  const Graph& graph = schedule_.program().model().graph();
  const execution::ArenaLayout& layout = schedule_.layout();
  lane_.arena.prepare(schedule_);
  for (size_t i = 0; i < inputs.size(); ++i) values_[graph.inputs()[i]] = Held::of(inputs[i]);
  if (observer_ != nullptr) observer_->begin(layout.order().size());
  for (const Node* step : layout.order()) {
    run_node(*step);
    for (const Value* dead : layout.dead_after(*step)) values_.erase(dead);
  }
  std::vector<Datum> results;
  for (const Value* output : graph.outputs()) {
    const Held& result = held(*output);
    const bool is_fresh = result.kind == Datum::Kind::Tensor && !result.is_on_host() && result.weight == nullptr;
    results.push_back(is_fresh ? on_host(result) : on_host(result).clone());
  }
  lane_.queue.finish();
  return results;
}

std::vector<Held> Run::subgraph(const Graph& graph, std::vector<Held> inputs) {
  if (inputs.size() != graph.inputs().size()) {
    throw Error(fmt::format("the graph {} takes {} inputs, but is given {}", in_quotes(graph.name()),
                            graph.inputs().size(), inputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) values_[graph.inputs()[i]] = std::move(inputs[i]);
  std::unordered_map<const Value*, const Node*> last_user;
  for (const Node* node : graph.nodes()) {
    for (const Value* operand : interpreter().operands(*node)) {
      if (operand != nullptr && &operand->graph() == &graph && !operand->is_output()) last_user[operand] = node;
    }
  }
  for (const Node* node : graph.nodes()) {
    run_node(*node);
    for (const Value* operand : interpreter().operands(*node)) {
      if (last_user[operand] == node) values_.erase(operand);
    }
  }
  std::vector<Held> results;
  for (const Value* output : graph.outputs()) results.push_back(held(*output));
  return results;
}

void Run::run_node(const Node& node) {
  check_stop();
  if (observer_ != nullptr) observer_->start(node);
  std::vector<Held> outputs = compute(node);
  if (observer_ != nullptr) {
    lane_.queue.finish();
    observer_->finish(node);
  }
  outputs.resize(node.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value* value = node.output(i);
    if (value == nullptr) continue;
    if (is_in_main_graph(*value) && !plans_[node])
      require_proved_type(node, *value, outputs[i], schedule_.type(*value));
    if (observer_ != nullptr && observer_->wants(*value)) observer_->computed(*value, on_host(outputs[i]));
    values_[value] = std::move(outputs[i]);
  }
}

std::vector<Held> Run::compute(const Node& node) {
  try {
    const Route::Kind kind = engine_.routes()[node].kind;
    if (kind == Route::Kind::Arithmetic || kind == Route::Kind::Fallback) return compute_on_host(node);
    if (kind == Route::Kind::Control) return steer(node);
    if (kind == Route::Kind::View && held(*node.input(0)).kind != Datum::Kind::Tensor) return {held(*node.input(0))};
    const Plan late = plans_[node] ? Plan() : plan_now(node);
    const Plan& plan = plans_[node] ? *plans_[node] : late;
    return kind == Route::Kind::View ? std::vector{view(node, plan)} : launch(node, plan);
  } catch (const Error& error) {
    throw error.at(node.place());
  }
}

std::vector<Held> Run::compute_on_host(const Node& node) {
  const Operator* definition = interpreter().definition(node);
  std::vector<Datum> operands;
  for (const Value* operand : interpreter().operands(node)) {
    const Held given = operand != nullptr ? held(*operand) : Held();
    const bool is_outline = given.kind == Datum::Kind::Tensor && definition != nullptr &&
                            definition->shape_only_inputs.contains(operands.size());
    operands.push_back(is_outline ? Tensor(given.type, given.shape) : on_host(given));
  }
  std::vector<Held> outputs;
  for (const Datum& output : interpreter().compute(node, operands, {observer_, &schedule_.sizes()})) {
    outputs.push_back(Held::of(output));
  }
  return outputs;
}

std::vector<Held> Run::steer(const Node& node) {
  std::vector<Held> inputs;
  for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? held(*input) : Held());
  const NodeContext context(node, *interpreter().definition(node));
  std::vector<Held> outputs = engine_.routes()[node].routine(*this, context, std::move(inputs));
  if (node.graph().parent() == nullptr) {
    for (Held& output : outputs) output = out_of_arena(std::move(output));
  }
  return outputs;
}

Plan Run::plan_now(const Node& node) {
  std::vector<Datum> data(node.inputs().size());
  std::vector<Type> types(data.size());
  for (size_t i = 0; i < data.size(); ++i) {
    if (node.input(i) == nullptr) continue;
    Held& input = held(*node.input(i));
    if (input.kind != Datum::Kind::Tensor) throw Error(fmt::format("input {} is no tensor", i));
    // Shape rules follow the elements of small integer tensors. For other data on the device, zeros stand in.
    const bool is_small = element_count(input.shape) <= Inferred::max_elements;
    const bool is_read =
        engine_.routes().reads_on_host(node, i) || (is_small && (input.weight != nullptr || !is_floating(input.type)));
    if (is_read) input.host = on_host(input);
    data[i] = input.is_on_host() ? input.host : Tensor(input.type, input.shape);
    types[i] = execution::type_of(data[i].tensor());
  }
  return engine_.plan(node, types, output_types(node, *interpreter().definition(node), data),
                      [&](size_t input) { return data[input].tensor(); });
}

Held Run::view(const Node& node, const Plan& plan) {
  Held& input = held(*node.input(0));
  const auto& [type, shape] = plan.outputs[0];
  if (element_count(shape) != element_count(input.shape)) throw Error("its input and output differ in size");
  if (type == input.type) return reshaped(input, shape);
  Held recast = Held::on_device(type, shape, on_device(input));
  recast.is_in_arena = input.is_in_arena;
  return recast;
}

std::vector<Held> Run::launch(const Node& node, const Plan& plan) {
  std::vector<Held> outputs(plan.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value* value = node.output(i);
    if (value == nullptr) continue;
    Held& output = outputs[i] = Held::on_device(plan.outputs[i].first, plan.outputs[i].second, nullptr);
    const int64_t bytes = stored_bytes(output);
    const auto* extent = is_in_main_graph(*value) ? schedule_.extent(*value) : nullptr;
    output.is_in_arena = extent != nullptr && bytes != 0 && bytes <= extent->bytes;
    output.buffer = output.is_in_arena ? lane_.arena.part(*extent) : lane_.queue.take(bytes);
  }
  lane_.queue.enqueue(plan, node, [&](const Operand& operand) {
    if (operand.home == Operand::Home::Output) return outputs[operand.index].buffer;
    return on_device(held(*node.input(operand.index)));
  });
  return outputs;
}

}  // namespace onnxray::opencl
