#include "onnxray/gpu/operand.h"

#include <algorithm>

namespace onnxray::gpu {

bool is_among(ElementType type, Types types) {
  const bool is_float = type == ElementType::Float || type == ElementType::Float16 || type == ElementType::BFloat16;
  const int bits = bit_width(type);
  switch (types) {
    case Types::Floats: return is_float;
    case Types::Computable: return is_float || type == ElementType::Bool || (is_integer(type) && bits >= 8);
    case Types::Movable: return bits >= 8 && bits <= 64;
    case Types::Packed: return bits >= 1 && bits <= 64;
  }
  return false;
}

std::vector<Sizes> merged_axes(const Sizes& shape, const std::vector<Sizes>& strides) {
  std::vector<Sizes> axes;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    Sizes entry = {shape[axis]};
    for (const Sizes& own : strides) entry.push_back(own.empty() ? 0 : own[axis]);
    const auto continues = [&](int64_t inner, int64_t outer) { return inner * axes.back()[0] == outer; };
    if (!axes.empty() && std::equal(axes.back().begin() + 1, axes.back().end(), entry.begin() + 1, continues)) {
      axes.back()[0] *= entry[0];
    } else {
      axes.push_back(std::move(entry));
    }
  }
  return axes;
}

Walk::Walk(const Sizes& shape, const std::vector<Sizes>& strides) {
  for (const Sizes& merged : merged_axes(shape, strides)) {
    Axis& axis = *axes.insert(axes.begin(), {merged[0]});
    for (size_t tensor = 0; tensor < strides.size(); ++tensor) axis.strides.at(tensor) = merged[tensor + 1];
  }
}

Walk::Axis Walk::take(size_t axis) {
  if (axis >= axes.size()) return {};
  const Axis taken = axes[axis];
  axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(axis));
  return taken;
}

int64_t Walk::count() const {
  Sizes sizes;
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return element_count(sizes);
}

Sizes Walk::table() const {
  Sizes numbers = {std::ssize(axes)};
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    numbers.push_back(axis->size);
    numbers.insert(numbers.end(), axis->strides.begin(), axis->strides.end());
  }
  return numbers;
}

ops::AxisSplit lines_over(const Sizes& shape, size_t first, size_t end) {
  return {{ops::count_of(shape, 0, first), ops::count_of(shape, first, end), ops::count_of(shape, end, shape.size())},
          1};
}

}  // namespace onnxray::gpu
