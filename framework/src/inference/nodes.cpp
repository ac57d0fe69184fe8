// Inference of nodes and calls.

#include <fmt/format.h>

#include <utility>

#include "algebra/polynomial.h"
#include "inference/contents.h"
#include "inference/inferrer.h"
#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"
#include "onnxray/stop.h"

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

Inferred& Inferrer::own(Slot& slot) {
  if (slot.value == nullptr || std::exchange(slot.is_shared, false))
    slot.value = &own_values_.emplace_back(known(slot));
  return const_cast<Inferred&>(*slot.value);
}

void Inferrer::refresh(Slot& slot, const Facts& facts) {
  if (std::exchange(slot.version, version_) == version_) return;
  if (!slot.is_shared) return void(simplify(facts, own(slot)));
  const Inferred* simplest = &memo_.simplest(static_cast<const Memo::Shared&>(*slot.value), *main_.facts, version_);
  if (std::exchange(slot.value, simplest) != simplest && !Memo::can_share(*simplest)) own(slot);
}

RuleCall::Input Inferrer::read(Scope& scope, const Value& value, std::forward_list<Inferred>& copies) {
  Slot& slot = slots_[value];
  const auto stored = [&] { return slot.is_shared ? const_cast<Inferred*>(slot.value) : &own(slot); };
  if (&value.graph() == scope.graph) {
    refresh(slot, *scope.facts);
    return {stored(), slot.is_shared, scope.repeats, slot.is_shared};
  }
  Inferred copy = known(slot);
  if (simplify(*scope.facts, copy)) return {&copies.emplace_front(std::move(copy)), false, scope.repeats};
  const Scope* owner = &scope;
  while (owner->outer != nullptr && owner->graph != &value.graph()) owner = owner->outer;
  return {stored(), true, owner->repeats, slot.is_shared};
}

Inferred Inferrer::copy_of(Scope& scope, const Value& value) {
  std::forward_list<Inferred> copies;
  return *read(scope, value, copies).value;
}

void Inferrer::store(Scope& scope, const Value& value, Inferred inferred) {
  Slot& slot = slots_[value];
  if (scope.facts == main_.facts && Memo::can_share(inferred)) {
    slot = {&memo_.share(std::move(inferred), version_), version_, true};
  } else {
    slot = {slot.is_shared ? nullptr : slot.value, version_};
    own(slot) = std::move(inferred);
  }
}

void Inferrer::complete_sizes(Scope& scope, const Node& node, Type& type) {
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

void Inferrer::complete_sizes(Scope& scope, const Node& node, Inferred& value) {
  if (has_too_many_axes(node, value.type)) value = {std::move(value.type)};
  simplify(*scope.facts, value);
  complete_sizes(scope, node, value.type);
  for (Inferred& item : value.items) complete_sizes(scope, node, item);
}

void Inferrer::infer_node(Scope& scope, const Node& node) {
  if (--visits_left_ < 0) {
    throw Abort{Error(blamed(node)->place(), "loops or functions are nested too deeply to infer their shapes")
                    .with_note("the shape pass's option visits_per_node raises the limit")};
  }
  scope.current = &node;
  const algebra::ProofBudget proofs = budget();
  if (!losses_.empty() && outermost_call_ == nullptr) losses_.erase(&node);
  const Operator* definition = registry_->find_operator(node);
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

void Inferrer::apply_rule(Scope& scope, const Node& node, const Operator& definition) {
  RuleCall call(node, definition);
  call.inferrer = this;
  call.scope = &scope;
  call.earlier_symbols = symbols_.count();
  call.inputs.reserve(node.inputs().size());
  for (const Value* input : node.inputs()) {
    call.inputs.push_back(input != nullptr ? read(scope, *input, call.copies) : RuleCall::Input{});
  }
  const auto is_shared = [](const RuleCall::Input& input) { return input.value == nullptr || input.is_shared; };
  const bool is_asked = scope.facts == main_.facts && std::ranges::all_of(call.inputs, is_shared) &&
                        memo_.ask(node, definition, {call.inputs.data(), call.inputs.size()});
  if (const Memo::Result* result = is_asked ? memo_.answer(version_) : nullptr) {
    check_stop();
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      if (node.output(i) != nullptr)
        refresh(slots_[*node.output(i)] = {result->outputs[i], result->version, true}, *scope.facts);
    }
    return;
  }
  const auto effects = [&] { return node_effects_ + symbols_.count() + detail::node_requests(); };
  const uint64_t earlier_effects = effects();
  const uint64_t earlier_open_answers = algebra::effort().open_answers;
  call.run();
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    if (node.output(i) != nullptr) complete_sizes(scope, node, call.outputs[i]);
  }
  derive_contents(call, content_budget_);
  if (call.gave_up) losses_.try_emplace(blamed(node), Loss{blamed(node), std::move(*call.gave_up)});
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    if (node.output(i) == nullptr) continue;
    const bool rank_varies = call.rank_varies && call.outputs[i].type.is_tensor() && !call.outputs[i].type.shape;
    store(scope, *node.output(i), std::move(call.outputs[i]));
    slots_[*node.output(i)].rank_varies = rank_varies;
  }
  if (call.is_unproved) return mark_unproved(node, definition);
  if (!is_asked || effects() != earlier_effects || call.gave_up || algebra::is_starved()) return;
  Memo::Result result{{}, version_, algebra::effort().open_answers == earlier_open_answers};
  for (const Value* output : node.outputs()) {
    if (output != nullptr && !slots_[*output].is_shared) return;
    result.outputs.push_back(output != nullptr ? static_cast<const Memo::Shared*>(slots_[*output].value) : nullptr);
  }
  memo_.remember(std::move(result));
}

void Inferrer::skip_unknown_operator(Scope& scope, const Node& node) {
  const std::string problem = why_no_rule(*registry_, node);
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
          "the shapes behind it are neither folded nor written, unless the shape pass has `declared_shapes: trust`",
          "`onnxray define MODEL` drafts a file that gives it a rule"};
    }
  }
  losses_.try_emplace(blamed(node), Loss{blamed(node), problem});
  for (const Value* output : node.outputs()) {
    if (output != nullptr) store(scope, *output, {});
  }
}

void Inferrer::infer_graph(Scope& scope, std::vector<Inferred> inputs) {
  const Graph& graph = *scope.graph;
  for (const Value* weight : graph.initializers()) store(scope, *weight, Inferred::of(weight->initializer()));
  for (size_t i = 0; i < inputs.size(); ++i) store(scope, *graph.inputs()[i], std::move(inputs[i]));
  for (const Node* node : graph.nodes()) infer_node(scope, *node);
}

Scope Inferrer::enter_body(Scope& scope, const Node& call, const Graph& body, std::vector<Inferred> inputs) {
  inputs.resize(body.inputs().size());
  subgraph_facts_[detail::graph_key(body)] = scope.facts;
  Scope inner{&body, scope.facts, &scope, true, scope.repeats, symbols_.count()};
  const Node* const outer_call = std::exchange(outermost_call_, blamed(call));
  try {
    infer_graph(inner, std::move(inputs));
  } catch (const Error& error) {
    outermost_call_ = outer_call;
    const Diagnostic& cause = error.diagnostic();
    throw Error({call.place(), cause.message, cause.notes}).with_note("in the function, at " + cause.place);
  }
  outermost_call_ = outer_call;
  return inner;
}

void Inferrer::infer_body(RuleCall& call, const Graph& body, const Registry& registry) {
  ++node_effects_;  // the memo is asked about other nodes meanwhile
  std::vector<Inferred> inputs;
  for (const RuleCall::Input& input : call.inputs) inputs.push_back(input.value != nullptr ? *input.value : Inferred());
  const Registry* const outer = std::exchange(registry_, &registry);
  try {
    Scope inner = enter_body(*call.scope, call.node, body, std::move(inputs));
    for (size_t i = 0; i < std::min(call.outputs.size(), body.outputs().size()); ++i)
      call.outputs[i] = copy_of(inner, *body.outputs()[i]);
  } catch (...) {
    registry_ = outer;
    throw;
  }
  registry_ = outer;
}

void Inferrer::infer_call(Scope& scope, const Node& call) {
  const Graph& graph = call.graph().model().body_of(call).graph();
  std::vector<Inferred> inputs;
  for (const Value* argument : arguments_of(call))
    inputs.push_back(argument != nullptr ? copy_of(scope, *argument) : Inferred());
  Scope inner = enter_body(scope, call, graph, std::move(inputs));
  for (size_t i = 0; i < call.outputs().size(); ++i) {
    if (call.output(i) == nullptr) continue;
    const bool given = i < graph.outputs().size() && graph.outputs()[i] != nullptr;
    store(scope, *call.output(i), given ? copy_of(inner, *graph.outputs()[i]) : Inferred{});
    slots_[*call.output(i)].unruled = given && slots_[*graph.outputs()[i]].unruled;
  }
}

}  // namespace onnxray::inference
