#pragma once

// Index arithmetic for reference kernels.

#include <span>
#include <vector>

#include "onnxray/tensor.h"

namespace onnxray::ops {

/// Elements from one index to the next on each axis of a row-major tensor.
ONNXRAY_API Sizes strides_of(const Sizes& shape);
/// The strides that read a tensor of `shape` as if it were broadcast to `rank` axes: 0 where it is stretched.
ONNXRAY_API Sizes broadcast_strides(const Sizes& shape, size_t rank);
/// The product of the sizes on the axes [first, last).
ONNXRAY_API int64_t count_of(const Sizes& shape, size_t first, size_t last);
ONNXRAY_API int64_t offset_of(const Sizes& index, const Sizes& strides);

/// Steps `index` to the next one of `shape` in row-major order. Returns false after the last.
ONNXRAY_API bool advance(Sizes& index, const Sizes& shape);

/// Calls `visit(index)` for each index of `shape` in row-major order.
template <class Visit> void for_each_index(const Sizes& shape, Visit visit) {
  if (element_count(shape) == 0) return;
  Sizes index(shape.size());
  do {
    visit(static_cast<const Sizes&>(index));
  } while (advance(index, shape));
}

/// `start + offset_of(index, strides)` for each index of `shape` in row-major order.
ONNXRAY_API Sizes strided_offsets(const Sizes& shape, const Sizes& strides, int64_t start = 0);

/// Sets element i of `target` to element `offsets[i]` of `source`, for any element type. The two must not overlap.
ONNXRAY_API void gather_elements(const Tensor& source, const Sizes& offsets, Tensor target);
/// Fills `target` in order from `source`, which it reads from element `start` on with a stride for each of its own
/// axes.
ONNXRAY_API void copy_strided(const Tensor& source, const Sizes& strides, int64_t start, Tensor target);
/// `tensor` stretched to `shape`; the tensor itself if it has that many elements.
ONNXRAY_API Tensor broadcast_to(const Tensor& tensor, const Sizes& shape);
/// A copy of the `count` indices from `first` on of one axis, on the device where `tensor` is.
ONNXRAY_API Tensor part_of(const Tensor& tensor, size_t axis, int64_t first, int64_t count);
/// A copy of `tensor` whose axis i is its axis `permutation[i]`.
ONNXRAY_API Tensor transposed(const Tensor& tensor, const std::vector<size_t>& permutation);

/// A tensor seen as [outer, length, inner] around one axis.
struct AxisSplit {
  AxisSplit(const Sizes& shape, size_t axis)
      : outer(count_of(shape, 0, axis)), length(shape[axis]), inner(count_of(shape, axis + 1, shape.size())) {}

  [[nodiscard]] int64_t offset(int64_t before, int64_t along, int64_t after) const {
    return (before * length + along) * inner + after;
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// Calls `change` with a copy of each line of `items` along `axis`, and writes the line back.
template <class T, class Change>
void change_lines(std::vector<T>& items, const Sizes& shape, size_t axis, Change change) {
  if (items.empty()) return;
  const AxisSplit split(shape, axis);
  std::vector<T> line(split.length);
  for (int64_t before = 0; before < split.outer; ++before) {
    for (int64_t after = 0; after < split.inner; ++after) {
      T* first = &items[split.offset(before, 0, after)];
      for (int64_t along = 0; along < split.length; ++along) line[along] = first[along * split.inner];
      change(line);
      for (int64_t along = 0; along < split.length; ++along) first[along * split.inner] = line[along];
    }
  }
}

}  // namespace onnxray::ops
