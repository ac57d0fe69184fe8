#pragma once

// What the kernels of this folder share. All of it works for every element type.

#include <vector>

#include "onnxray/kernel_context.h"
#include "onnxray/opkit/operands.h"

namespace onnxray::ops::tensors {

/// Sets all of `target` to the first element of `value`.
void fill(Tensor target, const Tensor& value);
/// A zero, or an empty string.
inline Tensor zero_of(ElementType type) { return {type, {}}; }

/// Consecutive positions of one axis that are copied.
struct Run {
  int64_t from;
  int64_t to;
  int64_t count;
};
using Runs = std::vector<Run>;

/// Copies the elements that lie in a run on each of the leading axes that `runs` covers. The other axes have the
/// same sizes in both tensors.
void copy_runs(const Tensor& source, std::vector<Runs> runs, Tensor target);
/// Fills `target` with the slices of `source` at `positions` of `axis`.
void take(const Tensor& source, size_t axis, const Sizes& positions, const Tensor& target);

/// `index` counted from the front. Fails unless it is in [-size, size).
int64_t checked_index(const NodeContext& node, int64_t index, int64_t size);
/// The offset in input 0 of the element that each index in input 1 of GatherElements or ScatterElements addresses.
Sizes element_offsets(const KernelContext& node);
/// The offset in input 0 of the block that each tuple in input 1 of GatherND or ScatterND addresses.
Sizes block_offsets(const KernelContext& node, size_t batch_axes);

}  // namespace onnxray::ops::tensors
