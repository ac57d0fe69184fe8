#include "execution/interpreter.h"

#include <fmt/format.h>

#include <algorithm>

#include "execution/concrete.h"
#include "onnxray/inference.h"

namespace onnxray::execution {
namespace {

std::string missing_kernel_reason(const Registry& registry, const Node& node, const Operator* definition) {
  const std::string key = fmt::format("{}:{}", node.domain().empty() ? "ai.onnx" : node.domain(), node.op_type());
  if (definition != nullptr) return fmt::format("{} has no CPU kernel in {}", key, in_quotes(definition->plugin));
  if (const auto reason = registry.exclusion(node)) return fmt::format("no plugin defines {} with {}", key, *reason);
  return fmt::format("no plugin defines {} for opset {}", key, node.opset());
}

/// The input's elements as a tensor of `type`; None unless they are exactly enough for one.
Datum view_as(const Datum& input, const Type& type) {
  std::optional<Sizes> shape = extents_of(type);
  if (!shape || input.kind() != Datum::Kind::Tensor) return {};
  const Tensor& source = input.tensor();
  if (element_count(*shape) != source.size()) return {};
  if (type.element_type == source.element_type()) return source.reshaped(std::move(*shape));
  if (bit_width(type.element_type) != bit_width(source.element_type())) return {};
  return Tensor::borrow(type.element_type, std::move(*shape), source.bytes().data(), std::make_shared<Tensor>(source));
}

void check_kernel_outputs(const Node& node, std::span<const Type> types, std::span<const Datum> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.output(i) == nullptr || fits(outputs[i], types[i])) continue;
    throw Disagreement(node.place(), fmt::format("the kernel gave {} as output {}, but the shape rule says {}",
                                                 describe(outputs[i]), i, types[i].to_string()));
  }
}

}  // namespace

struct Interpreter::Call {
  Call(const Registry& registry, const Node& node)
      : body(node.graph().model().expand(node)), interpreter(registry, body) {}

  Model body;
  Interpreter interpreter;
};

Interpreter::Interpreter(const Registry& registry, const Model& model, const Shapes* shapes)
    : model_(&model), shapes_(shapes), nodes_(model), last_user_(model) {
  for (const Graph* graph : model.graphs()) enter(registry, *graph);
}

Interpreter::~Interpreter() = default;

void Interpreter::enter(const Registry& registry, const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    Entry& entry = nodes_[*node];
    entry.definition = registry.find_operator(*node);
    if (entry.definition == nullptr && model_->find_function(*node) != nullptr) {
      entry.call = std::make_shared<const Call>(registry, *node);
    }
    if (!entry.call && (entry.definition == nullptr || !entry.definition->kernel)) {
      entry.refusal = missing_kernel_reason(registry, *node, entry.definition);
    }
    if (entry.definition != nullptr && !entry.definition->is_deterministic(*node)) {
      entry.draws = std::make_shared<std::atomic<uint64_t>>();
    }
    entry.is_compound = entry.call || !node->subgraphs().empty();
    if (entry.is_compound) {
      entry.operands = node->captures();
      entry.operands.insert(entry.operands.begin(), node->inputs().begin(), node->inputs().end());
    }
    const auto outputs = node->outputs();
    entry.is_view = entry.definition != nullptr && node->input(0) != nullptr && node->output(0) != nullptr &&
                    std::count(outputs.begin(), outputs.end(), nullptr) + 1 == outputs.size() &&
                    entry.definition->is_view(*node);
    for (const auto values : {operands(*node), outputs}) {
      for (const Value* value : values) {
        if (value != nullptr && &value->graph() == &graph && !value->is_output()) last_user_[*value] = node;
      }
    }
  }
}

std::span<const Value* const> Interpreter::operands(const Node& node) const {
  const Entry& entry = nodes_[node];
  return entry.is_compound ? std::span<const Value* const>(entry.operands) : node.inputs();
}

void Interpreter::start_draws_at(uint64_t draw) const {
  for (const Graph* graph : model_->graphs()) {
    for (const Node* node : graph->nodes()) {
      const Entry& entry = nodes_[*node];
      if (entry.draws) *entry.draws = draw;
      if (entry.call) entry.call->interpreter.start_draws_at(draw);
    }
  }
}

void Interpreter::check(const Node& node, std::vector<Diagnostic>& refusals) const {
  const Entry& entry = nodes_[node];
  if (entry.call) {
    std::vector<Diagnostic> inside;
    for (const Node* inner : entry.call->body.graph().nodes()) entry.call->interpreter.check(*inner, inside);
    for (const Diagnostic& refusal : inside) {
      refusals.push_back({node.place(), fmt::format("in the function, {}: {}", refusal.place, refusal.message)});
    }
    return;
  }
  if (!entry.refusal.empty()) refusals.push_back({node.place(), entry.refusal});
  if (!entry.is_compound) return;
  for (const Graph* graph : node.subgraphs()) {
    for (const Node* inner : graph->nodes()) check(*inner, refusals);
  }
}

std::vector<Datum> Interpreter::compute(const Node& node, std::span<const Datum> operands,
                                        const NodeHooks& hooks) const {
  try {
    if (hooks.shortcut != nullptr && node.graph().parent() != nullptr) {
      if (std::optional<std::vector<Datum>> outputs = (*hooks.shortcut)(node, operands)) return std::move(*outputs);
    }
    return nodes_[node].call ? run_call(node, operands, hooks.observer) : run_kernel(node, operands, hooks);
  } catch (const Disagreement&) {
    throw;
  } catch (const Error& error) {
    throw error.at(node.place());
  } catch (const std::bad_alloc&) {
    throw Error(node.place(), "out of memory");
  } catch (const std::exception& failure) {
    throw Error(node.place(), fmt::format("the kernel failed: {}", failure.what()));
  }
}

std::vector<Datum> Interpreter::run_call(const Node& node, std::span<const Datum> operands,
                                         RunObserver* observer) const {
  const Call& call = *nodes_[node].call;
  const std::span<const Datum> captures = operands.subspan(node.inputs().size());
  std::vector<Datum> arguments(operands.begin(), captures.begin());
  arguments.resize(call.body.graph().inputs().size() - captures.size());
  arguments.insert(arguments.end(), captures.begin(), captures.end());
  try {
    std::vector<Datum> results = call.interpreter.run(std::move(arguments), observer);
    results.resize(node.outputs().size());
    return results;
  } catch (const Disagreement&) {
    throw;
  } catch (const Error& error) {
    throw error.with_note("in the function that " + node.place() + " calls");
  }
}

std::vector<Datum> Interpreter::run_kernel(const Node& node, std::span<const Datum> operands,
                                           const NodeHooks& hooks) const {
  const Entry& entry = nodes_[node];
  if (!entry.refusal.empty()) throw Error(entry.refusal);
  const std::span<const Datum> inputs = operands.first(node.inputs().size());
  const std::vector<Type> types = output_types(node, *entry.definition, inputs);
  std::vector<Datum> outputs(node.outputs().size());
  if (entry.is_view && hooks.shares_views) {
    outputs[0] = view_as(inputs[0], types[0]);
    if (outputs[0].kind() != Datum::Kind::None) return outputs;
  }
  for (size_t i = 0; hooks.place && i < outputs.size(); ++i) {
    if (node.output(i) != nullptr) outputs[i] = hooks.place(*node.output(i), types[i]);
  }

  KernelContext::SubgraphRunner run_subgraph = hooks.run_subgraph;
  if (entry.is_compound && !run_subgraph) {
    run_subgraph = [&](const Graph& graph, std::vector<Datum> arguments) {
      Frame captured;
      for (size_t i = inputs.size(); i < operands.size(); ++i) captured.emplace(entry.operands[i], operands[i]);
      return run_graph(graph, std::move(arguments), std::move(captured),
                       {.observer = hooks.observer, .sizes = hooks.sizes, .shortcut = hooks.shortcut});
    };
  }
  const std::vector<Type> analyzed = analyzed_types(node, hooks.sizes);
  KernelContext context(node, *entry.definition, inputs, analyzed.empty() ? types : analyzed, outputs,
                        std::move(run_subgraph), entry.draws ? (*entry.draws)++ : 0);
  entry.definition->kernel(context);
  check_kernel_outputs(node, types, outputs);
  return outputs;
}

std::vector<Type> Interpreter::analyzed_types(const Node& node, const Bindings* sizes) const {
  std::vector<Type> types;
  if (shapes_ == nullptr || !is_compound(node)) return types;
  for (const Value* output : node.outputs()) {
    Type& type = types.emplace_back(output != nullptr ? shapes_->type(*output) : Type());
    if (!type.shape || sizes == nullptr) continue;
    for (Dim& dim : *type.shape) {
      if (const std::optional<int64_t> size = dim.evaluate(*sizes)) dim = *size;
    }
  }
  return types;
}

std::vector<Datum> Interpreter::run(std::vector<Datum> inputs, RunObserver* observer) const {
  return run_graph(model_->graph(), std::move(inputs), {}, {observer});
}

std::vector<Datum> Interpreter::run_graph(const Graph& graph, std::vector<Datum> inputs, Frame frame,
                                          const NodeHooks& hooks) const {
  const auto ports = graph.inputs();
  if (inputs.size() > ports.size() || (inputs.size() < ports.size() && !ports[inputs.size()]->initializer())) {
    throw Error(fmt::format("the graph {} takes {} inputs, but is given {}", in_quotes(graph.name()), ports.size(),
                            inputs.size()));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].kind() != Datum::Kind::None) frame[ports[i]] = std::move(inputs[i]);
  }
  RunObserver* observer = hooks.observer;
  for (const Node* node : graph.nodes()) {
    if (observer != nullptr) observer->start(*node);
    std::vector<Datum> outputs = compute(*node, read_values(frame, operands(*node)), hooks);
    if (observer != nullptr) report_outputs(*observer, *node, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value* output = node->output(i);
      if (output != nullptr && last_user_[*output] != node) frame[output] = std::move(outputs[i]);
    }
    for (const Value* operand : operands(*node)) {
      if (operand != nullptr && last_user_[*operand] == node) frame.erase(operand);
    }
  }
  return read_values(frame, graph.outputs());
}

std::vector<Datum> read_values(const Frame& frame, std::span<const Value* const> values) {
  std::vector<Datum> data(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (const auto found = frame.find(values[i]); found != frame.end()) {
      data[i] = found->second;
    } else if (values[i] != nullptr && values[i]->initializer()) {
      data[i] = values[i]->initializer()->load();
    }
  }
  return data;
}

void report_outputs(RunObserver& observer, const Node& node, std::span<const Datum> outputs) {
  observer.finish(node);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.output(i) != nullptr && observer.wants(*node.output(i))) observer.computed(*node.output(i), outputs[i]);
  }
}

}  // namespace onnxray::execution
