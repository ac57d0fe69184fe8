// Operators that reorder or mask elements: Transpose, DepthToSpace, SpaceToDepth, ReverseSequence and Trilu.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::tensors {
namespace {

std::vector<size_t> permutation_of(const NodeContext& node, size_t rank) {
  if (node.has_attribute("perm")) return node.axes(node.attribute<Sizes>("perm"), rank);
  std::vector<size_t> axes = first_axes(rank);
  std::ranges::reverse(axes);
  return axes;
}

/// Fills `target`, whatever its shape, with the transpose of `source` seen as a tensor of `shape`.
void permute(const Tensor& source, const Sizes& shape, const std::vector<size_t>& permutation, const Tensor& target) {
  if (target.size() == 0) return;
  Sizes sizes;
  Sizes strides;
  const Sizes own_strides = strides_of(shape);
  for (const size_t axis : permutation) {
    sizes.push_back(shape[axis]);
    strides.push_back(own_strides[axis]);
  }
  copy_strided(source, strides, 0, target.reshaped(std::move(sizes)));
}

void infer_transpose(ShapeContext& node) {
  const Operand data = node.input(0);
  if (node.has_attribute("perm")) data.with_rank(node.attribute<Sizes>("perm").size());
  Shape shape;
  for (const size_t axis : permutation_of(node, data.rank())) shape.push_back(data[axis]);
  node.set_shape(0, std::move(shape));
  keeps_all_elements(node);
  node.moves_elements({0});
}

void run_transpose(KernelContext& node) {
  const Tensor& data = node.input(0);
  permute(data, data.shape(), permutation_of(node, data.rank()), node.output(0));
}

int64_t block_size_of(const NodeContext& node) {
  const auto size = node.attribute<int64_t>("blocksize");
  if (size < 1 || size > (int64_t{1} << 31)) node.fail(fmt::format("the blocksize {} is out of range", size));
  return size;
}

bool has_depth_first(const NodeContext& node) { return choice_of(node, "mode", {"DCR", "CRD"}) == 0; }

void infer_depth_to_space(ShapeContext& node) {
  has_depth_first(node);
  const Operand x = node.input(0).with_rank(4);
  const int64_t block = block_size_of(node);
  node.require(divisible(x[1], block * block), "the channels must fill whole blocks");
  node.set_shape(0, {x[0], floor_div(x[1], block * block), x[2] * block, x[3] * block});
  keeps_all_elements(node);
}

void run_depth_to_space(KernelContext& node) {
  const Tensor y = node.output(0);
  const Sizes& x = node.input(0).shape();
  const int64_t block = block_size_of(node);
  if (has_depth_first(node)) {
    permute(node.input(0), {x[0], block, block, y.shape()[1], x[2], x[3]}, {0, 3, 4, 1, 5, 2}, y);
  } else {
    permute(node.input(0), {x[0], y.shape()[1], block, block, x[2], x[3]}, {0, 1, 4, 2, 5, 3}, y);
  }
}

void infer_space_to_depth(ShapeContext& node) {
  has_depth_first(node);
  const Operand x = node.input(0).with_rank(4);
  const int64_t block = block_size_of(node);
  node.require(divisible(x[2], block), "the height must be a multiple of the blocksize");
  node.require(divisible(x[3], block), "the width must be a multiple of the blocksize");
  node.set_shape(0, {x[0], x[1] * block * block, floor_div(x[2], block), floor_div(x[3], block)});
  keeps_all_elements(node);
}

void run_space_to_depth(KernelContext& node) {
  const Tensor y = node.output(0);
  const Sizes& x = node.input(0).shape();
  const int64_t block = block_size_of(node);
  const Sizes blocks = {x[0], x[1], y.shape()[2], block, y.shape()[3], block};
  if (has_depth_first(node)) return permute(node.input(0), blocks, {0, 3, 5, 1, 2, 4}, y);
  permute(node.input(0), blocks, {0, 1, 3, 5, 2, 4}, y);
}

void infer_reverse_sequence(ShapeContext& node) {
  const auto batch_axis = node.attribute<int64_t>("batch_axis");
  if ((batch_axis != 0 && batch_axis != 1) || node.attribute<int64_t>("time_axis") != 1 - batch_axis) {
    node.fail("one of batch_axis and time_axis must be 0, and the other 1");
  }
  Shape shape = node.input(0).with_min_rank(2).shape();
  shape[batch_axis] =
      node.require_equal(shape[batch_axis], node.input(1).with_rank(1)[0], "the batch and the number of lengths");
  node.set_shape(0, std::move(shape));
  keeps_all_elements(node);
}

void run_reverse_sequence(KernelContext& node) {
  const Tensor& x = node.input(0);
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const auto time_axis = node.attribute<int64_t>("time_axis");
  const int64_t steps = x.shape()[time_axis];
  const Sizes strides = strides_of(x.shape());
  int64_t start = 0;
  for (const int64_t length : node.input(1).to_vector<int64_t>()) {
    if (length < 0 || length > steps) node.fail(fmt::format("the length {} is not from 0 to {}", length, steps));
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t from = step < length ? length - 1 - step : step;
      y.copy_from(x, start + from * strides[time_axis], start + step * strides[time_axis], strides[1]);
    }
    start += strides[1 - time_axis];
  }
}

void infer_trilu(ShapeContext& node) {
  node.set_shape(0, node.input(0).with_min_rank(2).shape());
  node.moves_elements({0});
}

void run_trilu(KernelContext& node) {
  const int64_t diagonal = node.has_input(1) ? node.input(1).item<int64_t>() : 0;
  copy_input(node);
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const int64_t rows = y.shape()[y.rank() - 2];
  const int64_t columns = y.shape().back();
  const bool upper = node.flag("upper");
  const int64_t shift = std::clamp(diagonal, -rows, columns) + (upper ? 0 : 1);
  const Tensor zeros(y.element_type(), {columns});
  for (int64_t row = 0; row < y.size() / columns; ++row) {
    const int64_t border = std::clamp<int64_t>(row % rows + shift, 0, columns);
    y.copy_from(zeros, 0, row * columns + (upper ? 0 : border), upper ? border : columns - border);
  }
}

}  // namespace

void register_layout(Registry& registry) {
  define(registry, "Transpose", {1})
      .inputs(1)
      .attributes({"perm"})
      .passes_on({0})
      .shape(infer_transpose)
      .kernel(run_transpose);

  const auto blocks = [&](std::string_view name, OpsetRange opsets) {
    return define(registry, name, opsets).inputs(1).attributes({"blocksize"});
  };
  blocks("DepthToSpace", {1, 10}).shape(infer_depth_to_space).kernel(run_depth_to_space);
  blocks("DepthToSpace", {11}).attribute("mode", "DCR").shape(infer_depth_to_space).kernel(run_depth_to_space);
  blocks("SpaceToDepth", {1, 27}).shape(infer_space_to_depth).kernel(run_space_to_depth);
  blocks("SpaceToDepth", {28}).attribute("mode", "DCR").shape(infer_space_to_depth).kernel(run_space_to_depth);

  define(registry, "ReverseSequence", {10})
      .inputs(2)
      .attribute("batch_axis", 1)
      .attribute("time_axis", 0)
      .shape(infer_reverse_sequence)
      .kernel(run_reverse_sequence);
  define(registry, "Trilu", {14})
      .inputs(1, 2)
      .attribute("upper", 1)
      .may_overwrite({0})
      .shape(infer_trilu)
      .kernel(run_trilu);
}

}  // namespace onnxray::ops::tensors
