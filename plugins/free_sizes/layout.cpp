#include "free_sizes/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/diagnostics.h"

namespace onnxray::free_sizes {
namespace {

int64_t count_before(const Sizes& shape, size_t axis) { return element_count(std::span(shape).first(axis)); }

/// The axes of size 1 that have `before` elements in front of them.
std::vector<size_t> unit_axes_at(const Sizes& shape, int64_t before) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1 && count_before(shape, axis) == before) axes.push_back(axis);
  }
  return axes;
}

struct Choice {
  size_t axis;
  bool is_sure;
};

/// Only a factor that is frozen at 1 fits several axes. `taken` is the axis of the factor before it.
Choice choose_axis(const Factor& factor, int64_t before, const std::vector<size_t>& fitting,
                   std::optional<size_t> taken, const Regrouping& regrouping) {
  if (fitting.size() == 1) return {fitting[0], true};
  std::vector<size_t> units = unit_axes_at(regrouping.to, before);
  const std::vector<size_t> old_units = unit_axes_at(regrouping.from, before);
  const auto old_place = std::ranges::find(old_units, factor.axis);
  if (units.size() == old_units.size() && old_place != old_units.end()) {
    const size_t axis = units[old_place - old_units.begin()];
    if (axis >= fitting[0]) return {axis, true};
  }
  const bool is_only_unit = units.size() == 1;
  std::erase_if(units, [&](size_t axis) { return taken && axis <= *taken; });
  if (!units.empty()) return {units[0], is_only_unit};
  const auto open = std::ranges::find_if(fitting, [&](size_t axis) { return regrouping.stated[axis] == -1; });
  if (open != fitting.end()) return {*open, true};
  return {factor.outer > 1 ? fitting.front() : fitting.back(), false};
}

/// Whether another axis of the output has a claim to the factor.
bool has_rival(const Factor& factor, const Layout& layout, const Regrouping& regrouping) {
  const bool is_whole = is_whole_axis(factor, layout, regrouping.to);
  const bool gains_unit_axis = std::ranges::count(regrouping.to, 1) > std::ranges::count(regrouping.from, 1);
  for (size_t axis = 0; axis < regrouping.to.size(); ++axis) {
    const bool is_open = regrouping.stated[axis] == -1;
    // In [-1, 2], the 2 may be meant as it stands.
    if (is_whole && is_open && axis < factor.axis) return true;
    // So may an axis of just that size be the factor's: optimizers turn a Transpose of axes of size 1 into a Reshape.
    if (!on_axis(layout, axis).empty()) continue;
    if (!is_whole && (is_open || regrouping.to[axis] == factor.frozen)) return true;
    if (is_whole && factor.frozen == 1 && factor.axis > 0 && gains_unit_axis && regrouping.to[axis] == 1) return true;
  }
  return false;
}

}  // namespace

Layout on_axis(const Layout& layout, size_t axis) {
  Layout factors;
  std::ranges::copy_if(layout, std::back_inserter(factors), [&](const Factor& factor) { return factor.axis == axis; });
  return factors;
}

bool is_whole_axis(const Factor& factor, const Layout& layout, const Sizes& frozen) {
  return frozen[factor.axis] == factor.frozen && std::ranges::count(layout, factor.axis, &Factor::axis) == 1;
}

bool mentions(const Dim& expression, const Dim& size) {
  const std::vector<Dim> symbols = size.symbols();
  return std::ranges::any_of(expression.symbols(),
                             [&](const Dim& symbol) { return std::ranges::count(symbols, symbol) != 0; });
}

Shape freed_shape(Shape frozen, const Layout& layout) {
  for (const Factor& factor : layout) frozen[factor.axis] = floor_div(frozen[factor.axis], factor.frozen);
  for (const Factor& factor : layout) frozen[factor.axis] *= factor.size;
  return frozen;
}

Layout regroup(const Layout& layout, const Regrouping& regrouping) {
  const Sizes& to = regrouping.to;
  Layout result;
  std::vector<bool> is_stated;
  for (Factor factor : layout) {
    const int64_t before = count_before(regrouping.from, factor.axis) * factor.outer;
    const std::optional<size_t> taken = result.empty() ? std::nullopt : std::optional(result.back().axis);
    std::vector<size_t> fitting;
    for (size_t axis = taken.value_or(0); axis < to.size(); ++axis) {
      if (before % count_before(to, axis) == 0 && count_before(to, axis + 1) % (before * factor.frozen) == 0)
        fitting.push_back(axis);
    }
    if (fitting.empty()) {
      throw Error(fmt::format("it {} {}, of size {}, and nothing says how it would treat another size",
                              to.empty() ? "drops" : "cuts up", printable(factor.size.to_string()), factor.frozen));
    }
    const auto stated =
        std::ranges::find_if(fitting, [&](size_t axis) { return mentions(regrouping.stated[axis], factor.size); });
    is_stated.push_back(stated != fitting.end());
    const Choice choice =
        is_stated.back() ? Choice{*stated, true} : choose_axis(factor, before, fitting, taken, regrouping);
    factor.axis = choice.axis;
    factor.outer = before / count_before(to, choice.axis);
    if (!choice.is_sure && factor.doubt == nullptr) factor.doubt = regrouping.node;
    result.push_back(std::move(factor));
  }

  for (size_t i = 0; i < result.size(); ++i) {
    Factor& factor = result[i];
    const bool is_whole = is_whole_axis(factor, result, to);
    if (is_whole && (factor.frozen > 1 ? factor.axis == 0 : std::ranges::count(to, 1) == 1)) factor.doubt = nullptr;
    if (factor.doubt == nullptr && !(is_stated[i] && regrouping.is_literal) && has_rival(factor, result, regrouping))
      factor.doubt = regrouping.node;
  }
  return result;
}

}  // namespace onnxray::free_sizes
