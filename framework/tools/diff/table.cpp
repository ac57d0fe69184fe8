#include "diff/table.h"

#include <algorithm>
#include <cmath>

namespace onnxray::terms {
namespace {

/// A new size is held against this many others, by the prover, until it has had so many questions.
constexpr size_t most_size_classes = 48;
constexpr int64_t most_size_comparisons = 100'000;

bool is_regular(const Axis& axis) { return axis.period == axis.size; }

std::vector<Axis> contiguous_axes(const Shape& shape) {
  std::vector<Axis> axes(shape.size());
  Dim stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) axes[axis] = {shape[axis], shape[axis], stride};
  return axes;
}

}  // namespace

bool is_same_factor(Factor a, Factor b) {
  return a.number == b.number ||
         (a.history != b.history && std::abs(a.number - b.number) <= folding_error * std::abs(a.number));
}

std::optional<Factor> multiplied(Factor a, Factor b) {
  const auto is_tame = [](double number) { return std::abs(number) >= 0x1p-24 && std::abs(number) <= 0x1p24; };
  if (!is_tame(b.number) || !is_tame(a.number * b.number)) return std::nullopt;
  return Factor{a.number * b.number, (a.history + b.history) % (int64_t{1} << 40)};
}

Dim Table::canonical(const Dim& size) {
  if (size.is_integer() || size.is_unknown()) return size;
  if (const auto known = canonical_sizes_.find(size); known != canonical_sizes_.end()) return known->second;
  Dim simple = facts_.simplify(size);
  if (simple.is_unknown()) simple = size;
  if (const auto known = canonical_sizes_.find(simple); known != canonical_sizes_.end()) {
    simple = known->second;
  } else if (!simple.is_integer()) {
    const auto equal = std::ranges::find_if(size_classes_, [&](const Dim& old) {
      return ++size_comparisons_ <= most_size_comparisons && facts_.proves(eq(old, simple));
    });
    const Dim found = equal != size_classes_.end() ? *equal : simple;
    if (equal == size_classes_.end() && size_classes_.size() < most_size_classes) size_classes_.push_back(simple);
    canonical_sizes_.emplace(std::exchange(simple, found), found);
  }
  canonical_sizes_.emplace(size, simple);
  return simple;
}

Key& Table::add(Key& key, const Dim& size) {
  const Dim known = canonical(size);
  if (known.is_integer()) return key.add(0).add(known.integer());
  if (known.is_unknown()) return key.add(1).add(new_number());
  return key.add(2).add(size_numbers_.try_emplace(known, size_numbers_.size()).first->second);
}

size_t Table::scaled_row(size_t id, Factor factor) {
  if (is_same_factor(factor, {})) return id;
  auto& known = scaled_rows_[id];
  const auto found = std::ranges::find_if(known, [&](const auto& old) { return is_same_factor(old.first, factor); });
  return found != known.end() ? found->second : known.emplace_back(factor, new_number()).second;
}

size_t Table::viewed_row(size_t id, const View& view) {
  Key key("view");
  add(key.add(id), view.offset);
  for (const Axis& axis : joined(view)) add(add(add(key, axis.size), axis.period), axis.stride);
  return number(key);
}

size_t Table::row(const Term& term) {
  const size_t id = scaled_row(term.source.id, term.source.factor);
  return term.source.view ? viewed_row(id, *term.source.view) : id;
}

size_t Table::identity(const Term& term) {
  Key key("shaped");
  key.add(row(term)).add(term.shape.has_value());
  for (const Dim& size : term.shape.value_or(Shape())) add(key, size);
  return number(key);
}

std::vector<Axis> Table::joined(const View& view) {
  std::vector<Axis> axes;
  for (const Axis& axis : view.axes) {
    if (axis.size == 1) continue;
    if (axes.empty() || !is_regular(axis) || !is_regular(axes.back()) ||
        !same(axes.back().stride, axis.size * axis.stride)) {
      axes.push_back(axis);
      continue;
    }
    const Dim size = axes.back().size * axis.size;
    axes.back() = {size, size, axis.stride};
    if (size.is_unknown()) axes.back().period = 0;
  }
  return axes;
}

View Table::open(Term& term) {
  const Shape& shape = TermContext::shape(term);
  if (term.source.view) {
    View view = *term.source.view;
    std::erase_if(view.axes, [](const Axis& axis) { return axis.size == 1; });
    for (size_t axis = 0; axis < shape.size() && axis <= view.axes.size(); ++axis) {
      if (shape[axis] == 1) view.axes.insert(view.axes.begin() + axis, {1, 1, 0});
    }
    if (std::ranges::equal(view.axes, shape, {}, &Axis::size)) return view;
    term.source.id = viewed_row(term.source.id, *term.source.view);
    term.source.view = nullptr;
  }
  return {0, contiguous_axes(shape), product(shape)};
}

Term Table::viewed(Term term, View view) {
  term.content = nullptr;
  term.shape.emplace();
  for (Axis& axis : view.axes) {
    if (axis.stride.is_unknown()) throw GiveUp();
    const bool repeats = axis.stride == 0 || axis.period == 1;
    axis.size = canonical(axis.size);
    axis.period = repeats ? axis.size : canonical(axis.period);
    if (repeats) axis.stride = 0;
    term.shape->push_back(axis.size);
  }
  if (view.offset.is_unknown() || product(*term.shape).is_unknown()) throw GiveUp();
  const std::vector<Axis> axes = joined(view);
  const Axis only = axes.empty() ? Axis{1, 1, 1} : axes[0];
  const bool is_whole =
      axes.size() <= 1 && view.offset == 0 && only.stride == 1 && is_regular(only) && same(only.size, view.row_length);
  term.source.view = is_whole ? nullptr : std::make_shared<const View>(std::move(view));
  return term;
}

Shape Table::broadcast(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Dim& size = shape[shape.size() - shorter.size() + axis];
    if (size != shorter[axis]) size = canonical(onnxray::broadcast(size, shorter[axis]));
    if (size.is_unknown()) throw GiveUp();
  }
  return shape;
}

Term Table::expanded(Term term, const Shape& shape) {
  if (TermContext::shape(term) == shape) return term;
  View view = open(term);
  view.axes.insert(view.axes.begin(), shape.size() - view.axes.size(), {1, 1, 0});
  for (size_t axis = 0; axis < shape.size(); ++axis) view.axes[axis].size = shape[axis];
  return viewed(std::move(term), std::move(view));
}

}  // namespace onnxray::terms
