#include <fmt/format.h>

#include "algebra/choice.h"
#include "algebra/polynomial.h"
#include "inference/inferrer.h"

namespace onnxray {
namespace {

/// Returns false if `condition` cannot hold. `reason` is called only for a new requirement.
template <class Reason> bool demand(inference::RuleCall& call, const Condition& condition, Reason reason) {
  if (condition.is_true() || call.inferrer == nullptr) return !condition.is_false();
  const Truth truth = call.scope->facts->decide(condition);
  if (truth != Truth::Unknown) return truth == Truth::Yes;
  return call.inferrer->require(*call.scope, condition, call.node, reason());
}

std::string shown(const Dim& dim) { return printable(dim.to_string()); }
std::string shown(const Shape& shape) { return printable(to_string(shape)); }

/// Nothing if the two cannot be broadcast.
std::optional<Dim> broadcast_sizes(inference::RuleCall& call, const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  const Dim joint = broadcast(a, b);
  // An earlier broadcast that had the other among its arguments has demanded the same.
  const algebra::Atom* atom = algebra::as_atom(joint);
  if (atom != nullptr && atom->kind == algebra::AtomKind::Broadcast && (joint == a || joint == b)) return joint;
  const auto reason = [&] { return fmt::format("the sizes {} and {} must broadcast", shown(a), shown(b)); };
  if (!demand(call, eq(a, b) || eq(a, 1) || eq(b, 1), reason)) return std::nullopt;
  return call.scope != nullptr ? call.scope->facts->simplify(joint) : joint;
}

}  // namespace

ShapeContext::ShapeContext(inference::RuleCall& call) : NodeContext(call.node, call.definition), call_(&call) {}

Operand ShapeContext::input(size_t index) const {
  if (!has_input(index)) fail(fmt::format("input {} is required", index));
  return {*call_, index};
}

Inferred& ShapeContext::output(size_t index) {
  return index < call_->outputs.size() ? call_->outputs[index] : call_->copies.emplace_front();
}

void ShapeContext::set_output(size_t index, ElementType type, Shape shape) {
  set_output(index, Type::tensor(type, std::move(shape)));
}

void ShapeContext::set_output(size_t index, Type type) {
  if (has_output(index)) output(index) = {std::move(type)};
}

void ShapeContext::set_output(size_t index, Inferred value) {
  if (has_output(index)) output(index) = std::move(value);
}

void ShapeContext::set_type(size_t index, ElementType type) { set_output(index, Type::tensor(type)); }

void ShapeContext::set_shape(size_t index, Shape shape) {
  if (!has_output(index)) return;
  Type& type = output(index).type;
  type.kind = Type::Kind::Tensor;
  type.shape = std::move(shape);
}

void ShapeContext::moves_elements(std::vector<size_t> inputs) { call_->moved = std::move(inputs); }

void ShapeContext::require(const Condition& condition, std::string_view what) {
  if (demand(*call_, condition, [&] { return std::string(what); })) return;
  Error error(node().place(), std::string(what));
  if (!condition.is_false()) error = error.with_note(printable(condition.to_string()) + " cannot hold");
  for (size_t i = 0; i < std::min<size_t>(input_count(), 8); ++i) {
    if (!has_input(i)) continue;
    error = error.with_note(fmt::format("input {} {} is {}", i, in_quotes(node().input(i)->name()),
                                        printable(input(i).type().to_string())));
  }
  throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

Dim ShapeContext::require_equal(const Dim& a, const Dim& b, std::string_view what) {
  if (a == b || b.is_unknown()) return a;
  if (a.is_unknown()) return b;
  if (!demand(*call_, eq(a, b), [&] { return fmt::format("{} must be equal", what); })) {
    fail(fmt::format("{} must be equal, but are {} and {}", what, shown(a), shown(b)));
  }
  const auto weight = [](const Dim& dim) { return std::pair(!dim.is_exact(), algebra::size_of(dim)); };
  return facts().simplify(weight(b) < weight(a) ? b : a);
}

Shape ShapeContext::require_equal(const Shape& a, const Shape& b, std::string_view what) {
  if (a.size() != b.size()) fail(fmt::format("{} must be equal, but are {} and {}", what, shown(a), shown(b)));
  Shape shape;
  shape.reserve(a.size());
  for (size_t axis = 0; axis < a.size(); ++axis) shape.push_back(require_equal(a[axis], b[axis], what));
  return shape;
}

ElementType ShapeContext::require_same_type(const std::vector<size_t>& inputs) const {
  ElementType common = ElementType::Unknown;
  size_t first = 0;
  for (const size_t index : inputs) {
    const ElementType type = has_input(index) ? input(index).element_type() : ElementType::Unknown;
    if (type == ElementType::Unknown || type == common) continue;
    if (common != ElementType::Unknown) {
      fail(fmt::format("inputs {} and {} must have one element type, but are {} and {}", first, index, name_of(common),
                       name_of(type)));
    }
    common = type;
    first = index;
  }
  return common;
}

Dim ShapeContext::broadcast(const Dim& a, const Dim& b) {
  std::optional<Dim> size = broadcast_sizes(*call_, a, b);
  if (!size) fail(fmt::format("the sizes {} and {} do not broadcast", shown(a), shown(b)));
  return std::move(*size);
}

Shape ShapeContext::broadcast(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    std::optional<Dim> size = broadcast_sizes(*call_, a[a.size() - back], b[b.size() - back]);
    if (!size) fail(fmt::format("the shapes {} and {} do not broadcast", shown(a), shown(b)));
    shape[shape.size() - back] = std::move(*size);
  }
  return shape;
}

void ShapeContext::require_broadcastable(const Shape& shape, const Shape& target, std::string_view what) {
  const auto reason = [&] { return fmt::format("{} must broadcast to {}", what, shown(target)); };
  bool fits = shape.size() <= target.size();
  for (size_t back = 1; fits && back <= shape.size(); ++back) {
    const Dim& size = shape[shape.size() - back];
    const Dim& wanted = target[target.size() - back];
    fits = size == wanted || demand(*call_, eq(size, wanted) || eq(size, 1), reason);
  }
  if (!fits) fail(fmt::format("{}, but is {}", reason(), shown(shape)));
}

const Facts& ShapeContext::facts() const {
  static const Facts none;
  return call_->scope != nullptr ? *call_->scope->facts : none;
}

Dim ShapeContext::select(const Condition& condition, const Dim& yes, const Dim& no) const {
  return algebra::choose(facts(), condition, yes, no);
}

bool ShapeContext::assume_within(const Dim& value, Interval range) {
  if (value.is_integer()) return range.contains(value.integer());
  return call_->inferrer != nullptr && call_->inferrer->limits().assume_within(facts(), value, range);
}

Dim ShapeContext::data_dependent(const Dim& at_most) {
  if (call_->inferrer == nullptr)
    return algebra::make_up_symbol(
        {0, at_most.is_integer() ? std::max<int64_t>(at_most.integer(), 0) : Interval::no_high});
  return call_->inferrer->make_size(*call_->scope, {&node(), "it depends on the data", true}, at_most);
}

Dim ShapeContext::unknown_size(std::string reason) {
  if (call_->inferrer == nullptr) return Dim::unknown();
  return call_->inferrer->make_size(*call_->scope, {&node(), std::move(reason)});
}

void ShapeContext::give_up(std::string reason) { throw inference::GaveUp{std::move(reason)}; }

void ShapeContext::rank_varies(std::string reason) {
  call_->rank_varies = true;
  give_up(std::move(reason));
}

Dim ShapeContext::disputed(const Dim& size, const Dim& at_most, std::string how) {
  call_->disputed = how;
  warn(how);
  if (size.is_integer()) misleads_loaders();
  if (call_->inferrer == nullptr || call_->inferrer->premises() == InferenceOptions::Premises::Checkable) return size;
  return call_->inferrer->make_size(*call_->scope, {&node(), std::move(how)}, at_most);
}

void ShapeContext::misleads_loaders() {
  if (call_->inferrer != nullptr) call_->inferrer->add_misleading(node());
}

void ShapeContext::dispute(std::string how) { call_->disputed = std::move(how); }

bool ShapeContext::may_set_unproved_shapes() {
  call_->is_unproved = true;
  return call_->inferrer != nullptr && call_->inferrer->believes_declarations();
}

void ShapeContext::warn(std::string message) {
  if (call_->inferrer != nullptr) call_->inferrer->warn(node(), std::move(message));
}

SubgraphExit ShapeContext::infer_subgraph(const Graph& graph, SubgraphEntry entry) {
  if (call_->inferrer == nullptr) give_up("subgraphs are not entered while a model runs");
  return call_->inferrer->infer_subgraph(*call_, graph, std::move(entry));
}

bool ShapeContext::can_go_on(const SubgraphExit& exit) {
  return call_->inferrer == nullptr || call_->inferrer->can_go_on(*call_, exit);
}

std::vector<Dim> ShapeContext::keep_declared_sizes(const Graph& graph) {
  return call_->inferrer != nullptr ? call_->inferrer->keep_declared_sizes(graph) : std::vector<Dim>();
}

bool ShapeContext::is_local(const Dim& dim) const {
  return call_->inferrer != nullptr && call_->inferrer->symbols().has_newer(dim, call_->earlier_symbols);
}

Dim ShapeContext::per_iteration(Interval range) {
  if (call_->inferrer == nullptr) return Dim::unknown();
  const Loss origin{call_->inferrer->blamed(node()), "it may differ from one iteration to the next", true};
  return call_->inferrer->symbols().make(origin, range, true);
}

}  // namespace onnxray
