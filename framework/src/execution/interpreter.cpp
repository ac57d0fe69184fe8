#include "onnxray/execution/interpreter.h"

#include <fmt/format.h>

#include <algorithm>

#include "execution/step_loop.h"
#include "onnxray/execution/concrete.h"
#include "onnxray/flow/walk.h"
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
  if (bit_width(type.element_type) != bit_width(source.element_type())) return {};
  return source.reshaped(std::move(*shape), type.element_type);
}

/// For each value, what the frame has, or else its initializer, or else None.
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

NodeHooks passed_down(const NodeHooks& hooks) {
  return {.observer = hooks.observer, .sizes = hooks.sizes, .supervisor = hooks.supervisor};
}

}  // namespace

class Interpreter::Host final : public KernelHost {
 public:
  Host(const Interpreter& interpreter, const Node& node, std::span<const Datum> operands, const NodeHooks& hooks)
      : interpreter_(interpreter), node_(node), operands_(operands), hooks_(hooks) {}

  std::vector<Datum> run_subgraph(const Graph& graph, std::vector<Datum> inputs) override {
    if (hooks_.run_subgraph) return hooks_.run_subgraph(graph, std::move(inputs));
    Frame captured;
    for (size_t i = node_.inputs().size(); i < operands_.size(); ++i)
      captured.emplace(interpreter_.operands(node_)[i], operands_[i]);
    return interpreter_.run_graph(graph, std::move(inputs), std::move(captured), passed_down(hooks_));
  }

  [[nodiscard]] bool is_constant(size_t input) const override {
    return interpreter_.stages_[*node_.input(input)] == Stage::Constant;
  }

  std::shared_ptr<const void> state(const StateMaker& make) override {
    Memory& memory = *interpreter_.nodes_[node_].memory;
    const std::lock_guard guard(memory.lock);
    if (!memory.state) memory.state = make();
    return memory.state;
  }

 private:
  const Interpreter& interpreter_;
  const Node& node_;
  std::span<const Datum> operands_;
  const NodeHooks& hooks_;
};

Interpreter::Interpreter(const Registry& registry, const Model& model, const Shapes* shapes)
    : model_(&model), shapes_(shapes), nodes_(model), liveness_(model), stages_(registry, model) {
  for (const Graph* graph : all_graphs(model)) enter(registry, *graph);
}

Interpreter::~Interpreter() = default;

void Interpreter::enter(const Registry& registry, const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    Entry& entry = nodes_[*node];
    entry.definition = registry.find_operator(*node);
    if (entry.definition == nullptr && model_->find_function(*node) != nullptr) {
      entry.body = &model_->body_of(*node).graph();
    }
    if (entry.body == nullptr && (entry.definition == nullptr || !entry.definition->kernel)) {
      entry.refusal = missing_kernel_reason(registry, *node, entry.definition);
    }
    entry.memory = std::make_shared<Memory>();
    entry.is_compound = entry.body != nullptr || node->has_subgraphs();
    if (entry.is_compound) {
      entry.operands = node->captures();
      entry.operands.insert(entry.operands.begin(), node->inputs().begin(), node->inputs().end());
    }
    const auto outputs = node->outputs();
    entry.is_view = entry.definition != nullptr && node->input(0) != nullptr && node->output(0) != nullptr &&
                    std::count(outputs.begin(), outputs.end(), nullptr) + 1 == outputs.size() &&
                    entry.definition->is_view(*node);
  }
}

std::span<const Value* const> Interpreter::operands(const Node& node) const {
  const Entry& entry = nodes_[node];
  return entry.is_compound ? std::span<const Value* const>(entry.operands) : node.inputs();
}

void Interpreter::start_draws_at(uint64_t draw) const {
  for (const Graph* graph : all_graphs(*model_)) {
    for (const Node* node : graph->nodes()) nodes_[*node].memory->draws = draw;
  }
}

void Interpreter::check(const Node& node, std::vector<Diagnostic>& refusals) const {
  const Entry& entry = nodes_[node];
  if (entry.body != nullptr) {
    std::vector<Diagnostic> inside;
    for (const Node* inner : entry.body->nodes()) check(*inner, inside);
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
    return nodes_[node].body != nullptr ? run_call(node, operands, hooks) : run_kernel(node, operands, hooks);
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
                                         const NodeHooks& hooks) const {
  const Graph& body = *nodes_[node].body;
  const std::span<const Datum> captures = operands.subspan(node.inputs().size());
  std::vector<Datum> arguments(operands.begin(), captures.begin());
  arguments.resize(body.inputs().size() - captures.size());
  arguments.insert(arguments.end(), captures.begin(), captures.end());
  return in_call(node, [&] { return run_graph(body, std::move(arguments), {}, passed_down(hooks)); });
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

  Host host(*this, node, operands, hooks);
  const std::vector<Type> analyzed = analyzed_types(node, hooks.sizes);
  KernelContext context(node, *entry.definition, inputs, analyzed.empty() ? types : analyzed, outputs, &host,
                        entry.memory->draws++);
  entry.definition->kernel(context);
  if (auto problem = contradiction(node, types, outputs)) throw Disagreement(node.place(), std::move(*problem));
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

std::vector<Datum> Interpreter::run(std::vector<Datum> inputs, const NodeHooks& hooks) const {
  return run_graph(model_->graph(), std::move(inputs), {}, hooks);
}

/// For `run_steps`.
class Interpreter::GraphRun {
 public:
  GraphRun(const Interpreter& interpreter, Frame& frame, const NodeHooks& hooks)
      : interpreter_(interpreter), frame_(frame), hooks_(hooks) {}

  void compute(const Node& node) {
    const std::vector<Datum> operands = read_values(frame_, interpreter_.operands(node));
    const auto proceed = [&] { return interpreter_.compute(node, operands, hooks_); };
    std::vector<Datum> outputs =
        hooks_.supervisor != nullptr ? hooks_.supervisor->run_node(node, operands, proceed) : proceed();
    for_each_present(node.outputs(),
                     [&](const Value& value) { frame_[&value] = std::move(outputs[value.output_index()]); });
  }
  static void wait() {}
  [[nodiscard]] const Datum& read(const Value* output) const { return frame_.at(output); }
  void release(const Value& value) { frame_.erase(&value); }

 private:
  const Interpreter& interpreter_;
  Frame& frame_;
  const NodeHooks& hooks_;
};

std::vector<Datum> Interpreter::run_graph(const Graph& graph, std::vector<Datum> inputs, Frame frame,
                                          const NodeHooks& hooks) const {
  require_inputs(graph, inputs.size());
  const auto proceed = [&] {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].kind() != Datum::Kind::None) frame[graph.inputs()[i]] = std::move(inputs[i]);
    }
    GraphRun run(*this, frame, hooks);
    run_steps(run, graph.nodes(), liveness_, hooks.observer);
    return read_values(frame, graph.outputs());
  };
  return hooks.supervisor != nullptr ? hooks.supervisor->run_graph(graph, inputs, proceed) : proceed();
}

}  // namespace onnxray::execution
