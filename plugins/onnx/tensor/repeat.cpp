// Expand and Tile.

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::tensors {
namespace {

/// Like `keeps_all_elements`, but also for a known input, whose content is lost in an output of symbolic size.
void repeats_all_elements(ShapeContext& node) {
  keeps_all_elements(node);
  node.moves_elements({0});
  if (node.input(0).element_type() != ElementType::Int64 || node.input(1).content() != nullptr) return;
  if (const std::optional<Sizes> known = node.input(0).known_integers(); known && !known->empty()) {
    const auto [lowest, highest] = std::ranges::minmax(*known);
    node.output(0).occurring = {lowest, highest};
  }
}

void infer_expand(ShapeContext& node) {
  const Shape target = node.input(1).integers();
  for (const Dim& size : target) node.require(ge(size, 0), "a size must not be negative");
  node.set_shape(0, node.broadcast(node.input(0).shape(), target));
  repeats_all_elements(node);
}

void run_expand(KernelContext& node) {
  const Tensor y = node.output(0);
  if (y.size() == node.input(0).size()) return copy_input(node);
  copy_strided(node.input(0), broadcast_strides(node.input(0).shape(), y.rank()), 0, y);
}

/// How often each axis is repeated. The first version repeats one axis, which an input names.
Shape repeats_of(ShapeContext& node) {
  if (node.opset() >= 6) {
    if (list_length(node.input(1))) return node.input(1).integers();
    return unknown_sizes(node, node.input(0).rank(), "the repeats are not known");
  }
  const size_t rank = node.input(0).rank();
  const Tensor* axis = node.input(2).content();
  if (axis == nullptr) return unknown_sizes(node, rank, "the axis is not known");
  const Shape count = whole_numbers(node, node.input(1));
  if (count.size() != 1) node.fail("tiles must be one number");
  Shape repeats(rank, 1);
  repeats[node.axis(axis->item<int64_t>(), rank)] = count[0];
  return repeats;
}

void infer_tile(ShapeContext& node) {
  const Shape repeats = repeats_of(node);
  Shape shape = node.input(0).with_rank(repeats.size()).shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    node.require(ge(repeats[axis], 0), "a number of repeats must not be negative");
    shape[axis] *= repeats[axis];
  }
  node.set_shape(0, std::move(shape));
  repeats_all_elements(node);
}

void run_tile(KernelContext& node) {
  const Tensor& x = node.input(0);
  const Tensor y = node.output(0);
  if (y.size() == 0) return;
  std::vector<Runs> runs(x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape()[axis];
    for (int64_t to = 0; to < y.shape()[axis]; to += size) runs[axis].push_back({0, to, size});
  }
  copy_runs(x, std::move(runs), y);
}

}  // namespace

void register_repeat(Registry& registry) {
  const auto repeat = [&](std::string_view name, OpsetRange opsets) {
    return define(registry, name, opsets).inputs(2).passes_on({0}).size_inputs({1});
  };
  repeat("Expand", {8}).shape(infer_expand).kernel(run_expand);
  repeat("Tile", {1, 5}).inputs(3).axes_inputs({2}).shape(infer_tile).kernel(run_tile);
  repeat("Tile", {6}).shape(infer_tile).kernel(run_tile);
}

}  // namespace onnxray::ops::tensors
