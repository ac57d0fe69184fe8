// Inference of nodes and calls.

#include <fmt/format.h>

#include <utility>

#include "algebra/polynomial.h"
#include "inference/contents.h"
#include "inference/engine.h"
#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"

namespace onnxray::inference {
namespace {

/// A larger expression over made-up sizes proves little and slows all that follows, so it gets a name instead.
constexpr size_t max_inexact_size = 48;
/// The same for one over several axes that only a shared name would relate.
constexpr size_t max_strict_size = 24;

std::string why_no_rule(const Registry& registry, const Node& node) {
  const std::string key = printable((node.domain().empty() ? "ai.onnx" : node.domain()) + ':' + node.op_type());
  if (const auto reason = registry.exclusion(node))
    return fmt::format("there is no shape rule for {} with {}", key, *reason);
  if (node.opset() == 0)
    return fmt::format("there is no shape rule for {}, whose domain the model does not import", key);
  return fmt::format("there is no shape rule for {} in opset {}", key, node.opset());
}

bool simplify_dim(const Facts& facts, Dim& dim) {
  if (dim.is_integer() || dim.is_unknown()) return false;
  Dim simpler = facts.simplify(dim);
  if (simpler == dim) return false;
  dim = std::move(simpler);
  return true;
}

}  // namespace

bool change_dims(Type& type, const std::function<Dim(const Dim&)>& change) {
  bool changed = false;
  if (type.inner) {
    Type inner = *type.inner;
    changed = change_dims(inner, change);
    if (changed) type.inner = std::make_shared<const Type>(std::move(inner));
  }
  if (!type.shape) return changed;
  for (Dim& dim : *type.shape) {
    if (dim.is_integer() || dim.is_unknown()) continue;
    Dim next = change(dim);
    changed = changed || next != dim;
    dim = std::move(next);
  }
  return changed;
}

Type without_shape(Type type) {
  if (type.inner) type.inner = std::make_shared<const Type>(without_shape(*type.inner));
  type.shape.reset();
  return type;
}

bool simplify(const Facts& facts, Inferred& value) {
  bool changed = change_dims(value.type, [&](const Dim& dim) { return facts.simplify(dim); });
  for (Fraction& element : value.elements) {
    changed |= simplify_dim(facts, element.numerator);
    changed |= simplify_dim(facts, element.denominator);
  }
  changed |= simplify_dim(facts, value.length);
  for (Inferred& item : value.items) changed |= simplify(facts, item);
  if (changed) settle_elements(value);
  return changed;
}

Step::Input Engine::read(Scope& scope, const Value& value, std::forward_list<Inferred>& copies) const {
  Frame::Slot& slot = scope.frame->slots[value];
  if (&value.graph() == scope.graph) {
    if (std::exchange(slot.version, version_) != version_) simplify(*scope.facts, slot.value);
    return {&slot.value, false, scope.repeats};
  }
  Inferred copy = slot.value;
  if (simplify(*scope.facts, copy)) return {&copies.emplace_front(std::move(copy)), false, scope.repeats};
  const Scope* owner = &scope;
  while (owner->outer != nullptr && owner->graph != &value.graph()) owner = owner->outer;
  return {&slot.value, true, owner->repeats};
}

Inferred Engine::copy_of(Scope& scope, const Value& value) const {
  std::forward_list<Inferred> copies;
  return *read(scope, value, copies).value;
}

void Engine::store(Scope& scope, const Value& value, Inferred inferred) {
  scope.frame->slots[value] = {std::move(inferred), version_};
}

void Engine::complete_sizes(Scope& scope, const Node& node, Type& type) {
  if (type.kind == Type::Kind::Optional && type.inner) {
    Type content = *type.inner;
    complete_sizes(scope, node, content);
    type = Type::optional(std::move(content));
  }
  if (has_too_many_axes(node, type)) type.shape.reset();
  if (!type.shape) return;
  for (Dim& dim : *type.shape) {
    if (dim.is_unknown()) {
      dim = make_size(scope, {&node, "the operator's rule cannot work it out"});
    } else if (static_cast<int64_t>(algebra::size_of(dim)) > std::max<int64_t>(options_.limits.expression_size, 1) ||
               (!dim.is_exact() && algebra::size_of(dim) > max_inexact_size)) {
      dim = make_size(scope, {&node, "its expression grew too large"}, scope.facts->upper_bound(dim));
    } else if (is_strict() && algebra::size_of(dim) > max_strict_size && algebra::sole_symbol(dim) == nullptr) {
      dim = make_size(scope, {&node, "its expression grew too large"});
    } else if (algebra::range_of(dim).low < 0 && !scope.facts->proves(ge(dim, 0)) &&
               !require(scope, ge(dim, 0), node, "the output's sizes must not be negative")) {
      throw Error(node.place(), "an output would be " + printable(type.to_string()));
    }
  }
}

void Engine::complete_sizes(Scope& scope, const Node& node, Inferred& value) {
  if (has_too_many_axes(node, value.type)) value = {std::move(value.type)};
  simplify(*scope.facts, value);
  complete_sizes(scope, node, value.type);
  for (Inferred& item : value.items) complete_sizes(scope, node, item);
}

void Engine::infer_node(Scope& scope, const Node& node) {
  if (--visits_left_ < 0) {
    throw Abort{Error(blamed(node)->place(), "loops or functions are nested too deeply to infer their shapes")
                    .with_note("the shape pass's option visits_per_node raises the limit")};
  }
  scope.current = &node;
  if (!losses_.empty() && call_ == nullptr) losses_.erase(&node);
  const Operator* definition = registry_.find_operator(node);
  const bool is_call = definition == nullptr && node.graph().model().find_function(node) != nullptr;
  const bool lacks_rule = !is_call && (definition == nullptr || !definition->shape);
  if (lacks_rule) {
    skip_unknown_operator(scope, node);
  } else if (is_call) {
    infer_call(scope, node);
  } else {
    apply_rule(scope, node, *definition);
  }
  for (const Value* output : node.outputs()) {
    if (output != nullptr) take_from_file(scope, node, *output, lacks_rule);
  }
}

void Engine::apply_rule(Scope& scope, const Node& node, const Operator& definition) {
  Step step(node, definition);
  step.engine = this;
  step.scope = &scope;
  step.earlier_symbols = symbols_.count();
  step.inputs.reserve(node.inputs().size());
  for (const Value* input : node.inputs()) {
    step.inputs.push_back(input != nullptr ? read(scope, *input, step.copies) : Step::Input{});
  }
  step.run_rule();
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (node.output(i) != nullptr) complete_sizes(scope, node, step.outputs[i]);
  }
  derive_contents(step, content_budget_);
  if (step.gave_up) losses_.try_emplace(blamed(node), Loss{blamed(node), std::move(*step.gave_up)});
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (node.output(i) == nullptr) continue;
    const bool rank_varies = step.rank_varies && step.outputs[i].type.is_tensor() && !step.outputs[i].type.shape;
    store(scope, *node.output(i), std::move(step.outputs[i]));
    scope.frame->slots[*node.output(i)].rank_varies = rank_varies;
  }
}

void Engine::skip_unknown_operator(Scope& scope, const Node& node) {
  const std::string problem = why_no_rule(registry_, node);
  if (options_.unknown_operators == InferenceOptions::UnknownOperators::Error) {
    throw Abort{Error(blamed(node)->place(), problem)};
  }
  if (!is_trial_ && warned_.insert(problem).second) {
    const bool trusting = options_.declared_shapes == InferenceOptions::DeclaredShapes::Trust;
    const bool believing = trusting || options_.premises == InferenceOptions::Premises::Usual;
    warnings_.push_back(
        {blamed(node)->place(), problem + (believing ? "; going on with what the model declares" : "")});
    if (!trusting && options_.premises != InferenceOptions::Premises::Checkable) {
      warnings_.back().notes = {
          "the shapes behind it are neither folded nor written, unless the shape pass has `declared_shapes: trust`"};
    }
  }
  losses_.try_emplace(blamed(node), Loss{blamed(node), problem});
  for (const Value* output : node.outputs()) {
    if (output != nullptr) store(scope, *output, {});
  }
}

void Engine::infer_graph(Scope& scope, std::vector<Inferred> inputs) {
  const Graph& graph = *scope.graph;
  for (const Value* weight : graph.initializers()) store(scope, *weight, Inferred::of(weight->initializer()));
  for (size_t i = 0; i < inputs.size(); ++i) store(scope, *graph.inputs()[i], std::move(inputs[i]));
  for (const Node* node : graph.nodes()) infer_node(scope, *node);
}

void Engine::infer_call(Scope& scope, const Node& call) {
  const Graph& graph = call.graph().model().body_of(call).graph();
  const std::vector<const Value*> arguments = arguments_of(call);
  std::vector<Inferred> inputs(graph.inputs().size());
  for (size_t i = 0; i < std::min(inputs.size(), arguments.size()); ++i) {
    if (arguments[i] != nullptr) inputs[i] = copy_of(scope, *arguments[i]);
  }

  subgraph_facts_[detail::graph_key(graph)] = scope.facts;
  Scope inner{&graph, scope.frame, scope.facts, &scope, true, scope.repeats, symbols_.count()};
  const Node* const outer_call = std::exchange(call_, blamed(call));
  try {
    infer_graph(inner, std::move(inputs));
  } catch (const Error& error) {
    call_ = outer_call;
    const Diagnostic& cause = error.diagnostic();
    throw Error({call.place(), cause.message, cause.notes}).with_note("in the function, at " + cause.place);
  }
  call_ = outer_call;
  for (size_t i = 0; i < call.outputs().size(); ++i) {
    if (call.output(i) == nullptr) continue;
    const bool given = i < graph.outputs().size() && graph.outputs()[i] != nullptr;
    store(scope, *call.output(i), given ? copy_of(inner, *graph.outputs()[i]) : Inferred{});
    scope.frame->slots[*call.output(i)].unruled = given && scope.frame->slots[*graph.outputs()[i]].unruled;
  }
}

}  // namespace onnxray::inference
