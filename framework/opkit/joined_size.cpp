#include "onnxray/opkit/joined_size.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/opkit/operands.h"

namespace onnxray::ops {

Dim shared_size(ShapeContext& node, const std::vector<const Shape*>& parts, size_t joined_axis, size_t axis) {
  const Dim& first = (*parts[0])[axis];
  if (std::ranges::all_of(parts, [&](const Shape* part) { return (*part)[axis] == first; })) return first;

  const std::string what = fmt::format("the inputs' sizes on axis {}", axis);
  const std::string may_differ = fmt::format("an empty input may differ on axis {}", axis);
  const auto is_filled = [&](const Shape* part) { return node.facts().decide(is_empty(*part)) == Truth::No; };
  const auto filled = std::ranges::find_if(parts, is_filled);
  const Shape& model = filled != parts.end() ? **filled : *parts[0];
  // A requirement with so many ways out rules out nothing, and each axis would add one.
  constexpr size_t most_ways_to_be_empty = 6;
  const auto is_vague = [&](const Shape* part) {
    return !is_filled(part) && is_empty(*part).alternatives().size() > most_ways_to_be_empty;
  };
  if (std::ranges::any_of(parts, is_vague)) return filled != parts.end() ? model[axis] : node.unknown_size(may_differ);
  Dim size = model[axis];
  for (const Shape* part : parts) {
    if (filled != parts.end() && is_filled(part)) {
      size = node.require_equal(size, (*part)[axis], what);
    } else {
      node.require(eq(size, (*part)[axis]) || is_empty(*part) || is_empty(model), what + " must be equal");
    }
  }
  if (filled != parts.end()) return size;
  // An operand that is long on the joined axis must fill its share of the output, unless all are empty.
  const auto lengthy =
      std::ranges::find_if(parts, [&](const Shape* part) { return node.proves(ge((*part)[joined_axis], 1)); });
  if (lengthy == parts.begin()) return first;
  // A choice between computed sizes is costly to state, and tells no more than a new name.
  const auto is_plain = [](const Shape* part) {
    return std::ranges::all_of(*part,
                               [](const Dim& own) { return own.is_integer() || (own.is_symbol() && own.is_exact()); });
  };
  if (lengthy != parts.end() && is_plain(*lengthy)) return node.select(is_empty(**lengthy), first, (**lengthy)[axis]);
  for (size_t i = parts.size(); i-- > 0;) {
    const Dim& own = (*parts[i])[axis];
    if (node.proves(eq(own, size))) continue;
    if (!std::ranges::all_of(parts, is_plain)) return node.unknown_size(may_differ);
    size = node.select(is_empty(*parts[i]), size, own);
  }
  return size;
}

}  // namespace onnxray::ops
