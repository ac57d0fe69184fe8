// Reshape before opset 14, where a 0 in the target copies a size of the input.

#include <algorithm>

#include "rules.h"

namespace onnxray::opsets {
namespace {

/// A constant target that gives `to` from `from`, if there is one.
std::optional<Integers> constant_target(const NodeEditor& edit, const Shape& from, const Shape& to) {
  Integers target;
  Dim others = 1;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool is_copied = axis < from.size() && edit.proves(eq(from[axis], to[axis]));
    target.push_back(to[axis].is_integer() && to[axis].integer() > 0 ? to[axis].integer() : is_copied ? 0 : -1);
    if (target.back() != -1) others *= to[axis];
  }
  const auto open = std::ranges::count(target, -1);
  return open == 0 || (open == 1 && edit.proves(gt(others, 0))) ? std::optional(target) : std::nullopt;
}

/// A constant target for one that keeps the leading sizes, and regroups fixed ones behind them, as into heads.
std::optional<Integers> regrouping_target(const NodeEditor& edit, const Shape& from, const Shape& entries) {
  Integers target;
  while (target.size() < std::min(from.size(), entries.size()) && !from[target.size()].is_integer() &&
         edit.proves(eq(from[target.size()], entries[target.size()])))
    target.push_back(0);
  const Dim rest = product(Shape(from.begin() + std::ssize(target), from.end()));
  if (!rest.is_integer() || rest.integer() <= 0) return std::nullopt;
  int64_t open = rest.integer();
  for (const Dim& entry : std::span(entries).subspan(target.size())) {
    if (!entry.is_integer() || entry.integer() == 0 || entry.integer() < -1 || open % entry.integer() != 0)
      return std::nullopt;
    target.push_back(entry.integer());
    open /= std::abs(entry.integer());
  }
  std::ranges::replace(target, -1, open);
  return target;
}

/// The product of those sizes that are positive.
const Value* product_of_positive(NodeEditor& edit, const Value* sizes) {
  const Value* one = edit.constant(Integers{1});
  return edit.reduce("ReduceProd", edit.make("Where", {edit.make("Less", {sizes, one}), one, sizes}), {0});
}

/// The target with its -1 worked out. Beside a 0, that is the quotient of the other sizes, as in ONNX Runtime.
const Value* without_open_size(NodeEditor& edit, const Value* data, const Value* target) {
  const Value* zero = edit.constant(Integers{0});
  const Value* zeros = edit.cast(edit.make("Equal", {target, zero}), ElementType::Bool, ElementType::Int64);
  const Value* has_zero = edit.make("Greater", {edit.reduce("ReduceSum", zeros, {0}), zero});
  const Value* total =
      edit.make("Where", {has_zero, product_of_positive(edit, edit.make("Shape", {data})), edit.make("Size", {data})});
  const Value* open = edit.make("Div", {total, product_of_positive(edit, target)});
  return edit.make("Where", {edit.make("Less", {target, zero}), open, target});
}

}  // namespace

const Value* reshape_exactly(NodeEditor& edit, const Value* data, const Value* target, const Shape& sizes) {
  if (std::ranges::all_of(sizes, [&](const Dim& size) { return edit.proves(gt(size, 0)); }))
    return edit.make("Reshape", {data, target});
  // An empty tensor gets -1 for its first 0 and 1 for the others, which Expand then broadcasts to 0.
  const int64_t rank = std::ssize(sizes);
  const Value* is_zero = edit.make("Equal", {target, edit.constant(Integers{0})});
  const Value* places =
      edit.make("Where", {is_zero, edit.constant(integers_from(0, rank)), edit.constant(Integers{rank})});
  const Value* is_first =
      edit.make("Equal", {edit.reduce("ReduceMin", places, {0}), edit.constant(integers_from(0, rank))});
  const Value* one = edit.constant(Integers{1});
  const Value* filled =
      edit.make("Where", {is_first, edit.constant(Integers{-1}), edit.make("Where", {is_zero, one, target})});
  return edit.make("Expand", {edit.make("Reshape", {data, filled}), target});
}

void lower_reshape(NodeEditor& edit) {
  if (edit.integer("allowzero", 0) == 0) return edit.drop("allowzero");
  const Value* data = edit.input(0);
  const Value* target = edit.input(1);
  const Inferred given = edit.known(target);
  std::vector<Dim> entries;
  if (given.content) {
    for (const int64_t entry : edit.integers(target)) entries.emplace_back(entry);
  } else {
    for (const Fraction& entry : given.elements) entries.push_back(entry.numerator);
    entries.resize(edit.fixed_size(target, 0), Dim::unknown());
  }
  if (std::ranges::all_of(entries, [&](const Dim& entry) { return edit.proves(ne(entry, 0)); }))
    return edit.drop("allowzero");

  const std::optional<Shape> from = edit.known(data).type.shape;
  const Shape to = edit.known(edit.node.output(0)).type.shape.value_or(Shape(entries.size(), Dim::unknown()));
  std::optional<Integers> fixed = from ? regrouping_target(edit, *from, entries) : std::nullopt;
  if (!fixed) fixed = constant_target(edit, from.value_or(Shape()), to);
  if (fixed) return edit.replace({edit.reshape(data, *fixed)});
  if (!std::ranges::all_of(entries, [&](const Dim& entry) { return edit.proves(ge(entry, 0)); }))
    target = without_open_size(edit, data, target);
  edit.replace({reshape_exactly(edit, data, target, to)});
}

}  // namespace onnxray::opsets
