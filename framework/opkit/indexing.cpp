#include "onnxray/opkit/indexing.h"

#include <cstring>
#include <numeric>

#include "onnxray/buffer_length.h"

namespace onnxray::ops {
namespace {

template <size_t Width> void gather_of_width(const std::byte* source, const Sizes& offsets, std::byte* target) {
  for (const int64_t offset : offsets) {
    std::memcpy(target, source + offset * Width, Width);
    target += Width;
  }
}

}  // namespace

Sizes strides_of(const Sizes& shape) {
  // The other sizes of an empty tensor may be so large that their product overflows.
  Sizes strides(shape.size(), element_count(shape) == 0 ? 0 : 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Sizes broadcast_strides(const Sizes& shape, size_t rank) {
  Sizes strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), rank - shape.size(), 0);
  return strides;
}

int64_t count_of(const Sizes& shape, size_t first, size_t last) {
  return element_count(std::span(shape).subspan(first, last - first));
}

int64_t offset_of(const Sizes& index, const Sizes& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

bool advance(Sizes& index, const Sizes& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

Sizes strided_offsets(const Sizes& shape, const Sizes& strides, int64_t start) {
  Sizes offsets(buffer_length(element_count(shape)), start);
  if (offsets.empty()) return offsets;
  int64_t filled = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    for (int64_t next = filled; next < filled * shape[axis]; ++next)
      offsets[next] = offsets[next - filled] + strides[axis];
    filled *= shape[axis];
  }
  return offsets;
}

void gather_elements(const Tensor& source, const Sizes& offsets, Tensor target) {
  const std::byte* from = source.bytes().data();
  std::byte* to = target.mutable_bytes().data();
  switch (bit_width(source.element_type())) {
    case 8: return gather_of_width<1>(from, offsets, to);
    case 16: return gather_of_width<2>(from, offsets, to);
    case 32: return gather_of_width<4>(from, offsets, to);
    case 64: return gather_of_width<8>(from, offsets, to);
    default:
      for (int64_t next = 0; next < target.size(); ++next) target.copy_from(source, offsets[next], next, 1);
  }
}

void copy_strided(const Tensor& source, const Sizes& strides, int64_t start, Tensor target) {
  const Sizes offsets = strided_offsets(target.shape(), strides, start);
  gather_elements(source, offsets, std::move(target));
}

Tensor broadcast_to(const Tensor& tensor, const Sizes& shape) {
  if (tensor.size() == element_count(shape)) return tensor.reshaped(shape);
  Tensor stretched(tensor.element_type(), shape);
  copy_strided(tensor, broadcast_strides(tensor.shape(), shape.size()), 0, stretched);
  return stretched;
}

Tensor part_of(const Tensor& tensor, size_t axis, int64_t first, int64_t count) {
  Sizes shape = tensor.shape();
  shape[axis] = count;
  Tensor part = tensor.beside(std::move(shape));
  if (part.size() == 0) return part;
  const AxisSplit split(tensor.shape(), axis);
  const int64_t run = count * split.inner;
  part.copy_rows(tensor, {first * split.inner, split.length * split.inner}, {0, run}, run, split.outer);
  return part;
}

Tensor transposed(const Tensor& tensor, const std::vector<size_t>& permutation) {
  const Sizes own_strides = strides_of(tensor.shape());
  Sizes shape;
  Sizes strides;
  for (const size_t axis : permutation) {
    shape.push_back(tensor.shape()[axis]);
    strides.push_back(own_strides[axis]);
  }
  Tensor result(tensor.element_type(), std::move(shape));
  copy_strided(tensor, strides, 0, result);
  return result;
}

}  // namespace onnxray::ops
