#include "common/joined_size.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/operands.h"

namespace onnxray::ops {

Dim shared_size(ShapeContext& node, const std::vector<const Shape*>& parts, size_t axis) {
  const Dim& first = (*parts[0])[axis];
  if (std::ranges::all_of(parts, [&](const Shape* part) { return (*part)[axis] == first; })) return first;

  const std::string what = fmt::format("the inputs' sizes on axis {}", axis);
  const auto is_filled = [&](const Shape* part) { return node.facts().decide(is_empty(*part)) == Truth::No; };
  const auto filled = std::ranges::find_if(parts, is_filled);
  const Shape& model = filled != parts.end() ? **filled : *parts[0];
  Dim size = model[axis];
  for (const Shape* part : parts) {
    if (filled != parts.end() && is_filled(part)) {
      size = node.require_equal(size, (*part)[axis], what);
    } else {
      node.require(eq(size, (*part)[axis]) || is_empty(*part) || is_empty(model), what + " must be equal");
    }
  }
  if (filled != parts.end()) return size;
  for (size_t i = parts.size(); i-- > 0;) {
    const Dim& own = (*parts[i])[axis];
    if (!node.proves(eq(own, size))) size = node.select(is_empty(*parts[i]), size, own);
  }
  return size;
}

}  // namespace onnxray::ops
