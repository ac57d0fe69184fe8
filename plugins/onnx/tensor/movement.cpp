#include "onnx/tensor/movement.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::tensors {

void fill(Tensor target, const Tensor& value) {
  if (target.size() == 0) return;
  target.copy_from(value, 0, 0, 1);
  for (int64_t done = 1; done < target.size(); done *= 2) {
    target.copy_from(target, 0, done, std::min(done, target.size() - done));
  }
}

void copy_runs(const Tensor& source, std::vector<Runs> runs, Tensor target) {
  if (source.size() == 0 || target.size() == 0) return;
  const auto is_whole = [&](size_t axis) {
    const int64_t size = source.shape()[axis];
    return runs[axis].size() == 1 && runs[axis][0].count == size && target.shape()[axis] == size;
  };
  while (!runs.empty() && is_whole(runs.size() - 1)) runs.pop_back();
  if (runs.empty()) return target.copy_from(source, 0, 0, source.size());

  const Sizes from_strides = strides_of(source.shape());
  const Sizes to_strides = strides_of(target.shape());
  const size_t last = runs.size() - 1;
  std::vector<std::pair<int64_t, int64_t>> rows{{0, 0}};
  for (size_t axis = 0; axis < last; ++axis) {
    std::vector<std::pair<int64_t, int64_t>> finer;
    for (const auto& [from, to] : rows) {
      for (const Run& run : runs[axis]) {
        for (int64_t step = 0; step < run.count; ++step) {
          finer.emplace_back(from + (run.from + step) * from_strides[axis], to + (run.to + step) * to_strides[axis]);
        }
      }
    }
    rows = std::move(finer);
  }
  const int64_t block = from_strides[last];
  for (const auto& [from, to] : rows) {
    for (const Run& run : runs[last]) {
      target.copy_from(source, from + run.from * block, to + run.to * block, run.count * block);
    }
  }
}

void take(const Tensor& source, size_t axis, const Sizes& positions, const Tensor& target) {
  if (target.size() == 0) return;
  const AxisSplit split(source.shape(), axis);
  std::vector<Runs> runs{{{0, 0, split.outer}}, {}};
  int64_t taken = 0;
  for (const int64_t position : positions) runs[1].push_back({position, taken++, 1});
  copy_runs(source.reshaped({split.outer, split.length, split.inner}), std::move(runs),
            target.reshaped({split.outer, taken, split.inner}));
}

int64_t checked_index(const NodeContext& node, int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    node.fail(fmt::format("index {} is out of range for an axis of size {}", index, size));
  }
  return index < 0 ? index + size : index;
}

Sizes element_offsets(const KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  Sizes strides = strides_of(shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  Sizes offsets = strided_offsets(node.input(1).shape(), strides);
  const Sizes indices = node.input(1).to_vector<int64_t>();
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += checked_index(node, indices[i], shape[axis]) * stride;
  return offsets;
}

Sizes block_offsets(const KernelContext& node, size_t batch_axes) {
  const Sizes& shape = node.input(0).shape();
  const Sizes& tuples = node.input(1).shape();
  if (!std::equal(tuples.begin(), tuples.begin() + batch_axes, shape.begin())) {
    node.fail("the data and the indices differ on their batch axes");
  }
  const Sizes strides = strides_of(shape);
  Sizes batch_strides(strides.begin(), strides.begin() + batch_axes);
  batch_strides.resize(tuples.size() - 1);
  Sizes offsets = strided_offsets(Sizes(tuples.begin(), tuples.end() - 1), batch_strides);
  const Sizes indices = node.input(1).to_vector<int64_t>();
  auto index = indices.begin();
  for (int64_t& offset : offsets) {
    for (size_t axis = batch_axes; axis < batch_axes + tuples.back(); ++axis) {
      offset += checked_index(node, *index++, shape[axis]) * strides[axis];
    }
  }
  return offsets;
}

}  // namespace onnxray::ops::tensors
