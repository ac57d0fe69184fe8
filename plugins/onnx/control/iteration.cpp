#include "iteration.h"

#include <fmt/format.h>

#include <algorithm>

#include "join.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::ops::control {
namespace {

/// Each pass weakens something, so this is reached only by a long chain of values that are handed on in turn.
constexpr int max_careful_passes = 6;
constexpr int64_t max_unrolled = 8;
/// A counter with a larger step might overflow.
constexpr int64_t max_step = int64_t{1} << 20;

bool has_all_sizes(const Type& type) { return type.shape && std::ranges::none_of(*type.shape, &Dim::is_unknown); }

bool same_dims(const Dim& a, const Dim& b) { return a == b || (a.is_unknown() && b.is_unknown()); }

bool same_types(const Type& a, const Type& b) {
  if (a.kind != b.kind || a.element_type != b.element_type || a.shape.has_value() != b.shape.has_value()) return false;
  if (a.shape && !std::ranges::equal(*a.shape, *b.shape, same_dims)) return false;
  return a.inner && b.inner ? same_types(*a.inner, *b.inner) : a.inner == b.inner;
}

bool same_knowledge(const Inferred& a, const Inferred& b) {
  const auto same_elements = [](const Fraction& x, const Fraction& y) { return same_dims(x.numerator, y.numerator); };
  return same_types(a.type, b.type) && a.content == b.content && same_dims(a.length, b.length) &&
         std::ranges::equal(a.elements, b.elements, same_elements) &&
         std::ranges::equal(a.items, b.items, same_knowledge);
}

Type without_shapes(Type type) {
  if (type.inner) type.inner = std::make_shared<const Type>(without_shapes(*type.inner));
  type.shape.reset();
  return type;
}

/// A condition has one element, so only its rank can change. Returns whether it may, and so had to be forgotten.
bool widen_condition(Inferred& input, const Type& output) {
  if (!input.type.shape || (output.shape && output.shape->size() == input.type.shape->size())) return false;
  input = {Type::tensor(ElementType::Bool)};
  return true;
}

}  // namespace

Iteration::Iteration(ShapeContext& node, const Graph& body, SubgraphEntry entry, size_t first_input, size_t carried,
                     Counting counting)
    : node_(node),
      body_(body),
      entry_(std::move(entry)),
      first_input_(first_input),
      counting_(std::move(counting)),
      steps_(carried, Dim::unknown()) {
  entry_.repeats = true;
  const std::span<Inferred> state = std::span(entry_.inputs).subspan(first_input, carried);
  initial_.assign(state.begin(), state.end());
  for (Inferred& value : state) {
    value.occurring.clear();
    value.columns.clear();
    value.cut.reset();
    value.has_ends = value.is_all_ones = false;
  }
  for (int pass = 1;; ++pass) {
    exit_ = node.infer_subgraph(body, entry_);
    bool weakened =
        can_run() && counting_.condition == ConditionUse::Obeyed && widen_condition(state[0], exit_.outputs[0].type);
    for (size_t i = counting_.condition == ConditionUse::Carried ? 0 : 1; can_run() && i < carried; ++i) {
      if (pass == 1 && guess_counter(i, state[i])) {
        weakened = true;
      } else if (!keeps_counting(i, state[i])) {
        steps_[i] = Dim::unknown();
        weakened |= widen(state[i], exit_.outputs[i]);
      }
    }
    if (!weakened) break;
    if (pass < max_careful_passes) continue;
    steps_.assign(carried, Dim::unknown());
    for (Inferred& value : state) value = {pass == max_careful_passes ? without_shapes(value.type) : Type{}};
  }
  invariant_.assign(state.begin(), state.end());
}

bool Iteration::guess_counter(size_t index, Inferred& input) {
  const ElementType type = input.type.element_type;
  if ((type != ElementType::Int64 && type != ElementType::Int32) || !same_types(input.type, exit_.outputs[index].type))
    return false;
  const Dim step = only_integer(exit_.outputs[index]) - only_integer(input);
  if (counting_.number.is_unknown() || step.is_unknown() || step == 0 || node_.is_local(step)) return false;
  if (step.is_integer() && !Interval{-max_step, max_step}.contains(step.integer())) return false;
  steps_[index] = step;
  input = {.type = input.type, .elements = {{only_integer(input) + counting_.number * step}}};
  return true;
}

bool Iteration::keeps_counting(size_t index, const Inferred& input) const {
  const Inferred& output = exit_.outputs[index];
  return !steps_[index].is_unknown() && same_types(input.type, output.type) &&
         exit_.facts->proves(eq(only_integer(output), only_integer(input) + steps_[index]));
}

void Iteration::unroll(const Dim& trips) {
  const auto has_subgraphs = [](const Node* inner) { return !inner->subgraphs().empty(); };
  if (!can_run() || !trips.is_integer() || !Interval{1, max_unrolled}.contains(trips.integer())) return;
  const auto keeps_shape = [](const Inferred& first, const Inferred& any) { return same_types(first.type, any.type); };
  if (std::ranges::equal(initial_, invariant_, keeps_shape) || std::ranges::any_of(body_.nodes(), has_subgraphs))
    return;
  SubgraphEntry entry = entry_;
  entry.certain = false;
  unrolled_ = initial_;
  for (int64_t trip = 0; trip < trips.integer() && !unrolled_.empty(); ++trip) {
    std::ranges::copy(unrolled_, entry.inputs.begin() + static_cast<ptrdiff_t>(first_input_));
    if (!counting_.number.is_unknown()) entry.inputs[0].elements = {{trip}};
    SubgraphExit exit = node_.infer_subgraph(body_, entry);
    unrolled_.clear();
    // Only types are handed on, as elements may have sizes that were made up in the body.
    for (size_t i = 0; exit.facts && i < initial_.size(); ++i) {
      Type type = without_local_sizes(node_, exit.outputs[i].type);
      unrolled_.push_back(type.is_tensor() ? Inferred{std::move(type)} : invariant_[i]);
    }
  }
  exit_ = node_.infer_subgraph(body_, entry_);  // the last pass annotates the body
}

bool Iteration::widen(Inferred& input, const Inferred& output) {
  if (input.type.kind == Type::Kind::Unknown) return false;
  const auto keep_or_name = [&](const Dim& before, const Dim& after, bool is_size) {
    if (is_size && std::ranges::find(varying_, before) != varying_.end()) return before;
    if (before == after || exit_.facts->proves(eq(before, after))) return before;
    return Dim::unknown();
  };
  Inferred joint = join(node_, input, output, keep_or_name);
  // An empty container takes on the type of the body's items, whose made-up sizes differ from item to item.
  if (joint.type.inner) joint.type = without_local_sizes(node_, joint.type);
  if (!same_knowledge(input, joint)) joint.items.clear();
  if (joint.type.kind == Type::Kind::Sequence && joint.length.is_unknown())
    joint.length = varying_.emplace_back(node_.per_iteration());
  for (size_t axis = 0; joint.type.shape && axis < joint.type.shape->size(); ++axis) {
    if ((*joint.type.shape)[axis].is_unknown())
      (*joint.type.shape)[axis] = varying_.emplace_back(node_.per_iteration());
  }
  const bool weakened = !same_knowledge(input, joint);
  input = std::move(joint);
  return weakened;
}

Inferred Iteration::final_value(size_t index, const Dim& trips) const {
  const Inferred& initial = initial_[index];
  if (!can_run() || trips == 0) return initial;
  if (!steps_[index].is_unknown())
    return {.type = initial.type, .elements = {{only_integer(initial) + trips * steps_[index]}}};
  if (!unrolled_.empty() && !same_types(initial.type, invariant_[index].type) && has_all_sizes(unrolled_[index].type))
    return {unrolled_[index].type};
  const Inferred& last = exit_.outputs[index];
  const Inferred& before = invariant_[index];
  const bool runs = node_.proves(gt(trips, 0));
  const auto at_end = [&](const Dim& first, const Dim& each, bool) {
    const Dim after =
        each.substitute([&](const Dim& symbol) { return symbol == counting_.number ? trips - 1 : symbol; });
    return first.is_unknown() || after.is_unknown() || node_.is_local(after) ? Dim::unknown()
                                                                             : node_.select(gt(trips, 0), after, first);
  };
  // A present optional is its content, whose type the loop's output has.
  const bool unwrapped = initial.type.kind == Type::Kind::Optional && last.type.kind != Type::Kind::Optional &&
                         last.type.kind != Type::Kind::Unknown && initial.type.inner;
  Inferred result = join(node_, runs ? last : unwrapped ? Inferred{*initial.type.inner} : initial, last, at_end);
  if (result.type.inner) result.type = without_local_sizes(node_, result.type);

  // A size that grows by the same amount in each iteration.
  const auto grown = [&](const Dim& first, const Dim& input, const Dim& output) {
    const Dim step = output - input;
    return step.is_unknown() || node_.is_local(step) ? Dim::unknown() : first + trips * step;
  };
  if (result.type.kind == Type::Kind::Sequence && result.length.is_unknown()) {
    result.length = grown(initial.length, before.length, last.length);
  }
  for (size_t axis = 0; result.type.shape && axis < result.type.shape->size(); ++axis) {
    Dim& size = (*result.type.shape)[axis];
    if (size.is_unknown() && before.type.shape) {
      size = grown(initial.type.shape->at(axis), before.type.shape->at(axis), last.type.shape->at(axis));
    }
    if (size.is_unknown()) size = node_.data_dependent();
  }
  return result;
}

Type Iteration::stacked_type(size_t index, const Dim& trips, int64_t axis, const PartSize& part_size) const {
  const Type& part = exit_.outputs[index].type;
  if (part.kind == Type::Kind::Unknown) return Type::tensor(body_.outputs()[index]->declared_type().element_type);
  if (!part.is_tensor()) node_.fail(fmt::format("output {} of the body must be a tensor, to be stacked", index));
  if (!part.shape) return Type::tensor(part.element_type);
  Shape shape;
  for (const Dim& each : *part.shape) {
    const Dim size = node_.is_local(each) ? Dim::unknown() : part_size(shape.size(), each);
    shape.push_back(size.is_unknown() ? node_.data_dependent(exit_.facts->upper_bound(each)) : size);
  }
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(node_.axis(axis, shape.size() + 1)), trips);
  return Type::tensor(part.element_type, std::move(shape));
}

Dim only_integer(const Inferred& value) {
  const ElementType type = value.type.element_type;
  if (!is_integer(type) && type != ElementType::Bool) return Dim::unknown();
  if (!value.content) return value.elements.size() == 1 ? value.elements[0].numerator : Dim::unknown();
  const Tensor* tensor = value.content->size() == 1 ? rewrites::try_load(value.content) : nullptr;
  return tensor != nullptr ? tensor->item<int64_t>() : Dim::unknown();
}

}  // namespace onnxray::ops::control
