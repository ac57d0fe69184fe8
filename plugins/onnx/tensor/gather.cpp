// Gather, GatherElements and GatherND.

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::tensors {
namespace {

/// Follows `positions[0]` and `positions[-1]` of a Range of symbolic length, from which decoders compute sizes.
void follow_ends_of_range(ShapeContext& node) {
  const std::vector<Dim>& ends = node.input(0).inferred().occurring;
  if (!node.input(0).inferred().has_ends || node.input(0).rank() != 1) return;
  const std::optional<Sizes> indices = node.input(1).known_integers();
  if (indices == Sizes{0}) node.output(0).elements = {{ends.front()}};
  if (indices == Sizes{-1}) node.output(0).elements = {{ends.back()}};
}

void infer_gather(ShapeContext& node) {
  require_index_type(node, 1);
  Shape shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  const Shape& indices = node.input(1).shape();
  require_indices_within(node, node.input(1), shape[axis]);
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  node.set_shape(0, std::move(shape));
  node.moves_elements({0});
  follow_ends_of_range(node);
}

void run_gather(KernelContext& node) {
  const Tensor& data = node.input(0);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), data.rank());
  Sizes positions = node.input(1).to_vector<int64_t>();
  for (int64_t& position : positions) position = checked_index(node, position, data.shape()[axis]);
  take(data, axis, positions, node.output(0));
}

void infer_gather_elements(ShapeContext& node) {
  node.set_shape(0, require_element_indices(node));
  node.moves_elements({0});
}

void run_gather_elements(KernelContext& node) { gather_elements(node.input(0), element_offsets(node), node.output(0)); }

void infer_gather_nd(ShapeContext& node) {
  node.set_shape(0, addressed_shape(node, node.attribute<int64_t>("batch_dims", 0)));
  node.moves_elements({0});
}

void run_gather_nd(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const Sizes offsets = block_offsets(node, node.attribute<int64_t>("batch_dims", 0));
  const int64_t block = y.size() / std::ssize(offsets);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) y.copy_from(node.input(0), offsets[i], i * block, block);
}

}  // namespace

void register_gather(Registry& registry) {
  const auto gather = [&](std::string_view name, OpsetRange opsets) {
    return define(registry, name, opsets).inputs(2).passes_on({0});
  };
  gather("Gather", {1}).attribute("axis", 0).shape(infer_gather).kernel(run_gather);
  gather("GatherElements", {11}).attribute("axis", 0).shape(infer_gather_elements).kernel(run_gather_elements);
  gather("GatherND", {11, 11}).shape(infer_gather_nd).kernel(run_gather_nd);
  gather("GatherND", {12}).attribute("batch_dims", 0).shape(infer_gather_nd).kernel(run_gather_nd);
}

}  // namespace onnxray::ops::tensors
