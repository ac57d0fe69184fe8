// The operators that put windows back into an image: MaxUnpool and Col2Im.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/window.h"

namespace onnxray::ops::nn {
namespace {

/// The smallest shape that pooling turns into `x`. The pads do not count where there is an output_shape.
Shape unpooled_shape(const NodeContext& node, Shape x) {
  const size_t axes = x.size() - 2;
  const Sizes kernel = window_attribute(node, "kernel_shape", axes, 1);
  const Sizes strides = window_attribute(node, "strides", axes, 1);
  const Sizes pads = node.has_input(2) ? Sizes(2 * axes) : window_attribute(node, "pads", 2 * axes, 0);
  for (size_t axis = 0; axis < axes; ++axis)
    x[axis + 2] = (x[axis + 2] - 1) * strides[axis] + kernel[axis] - pads[axis] - pads[axes + axis];
  return x;
}

void infer_max_unpool(ShapeContext& node) {
  const Shape x = node.input(0).with_rank(node.attribute<Sizes>("kernel_shape").size() + 2).shape();
  require_shape(node, 1, x, "the shapes of the indices and the input");
  const Shape smallest = unpooled_shape(node, x);
  const Shape y = node.has_input(2) ? sizes_in(node, 2, x.size(), "output_shape") : smallest;
  for (const Dim& size : y) node.require(ge(size, 0), "the pads must not remove more than the whole output");
  if (!std::equal(y.begin(), y.end(), smallest.begin(), [&](auto& a, auto& b) { return node.proves(le(a, b)); })) {
    constexpr auto how =
        "where output_shape is larger than the pooling implies, ONNX Runtime puts the elements at other places";
    node.warn(how);
    node.dispute(how);
  }
  node.set_shape(0, y);
}

void run_max_unpool(KernelContext& node) {
  Tensor y = node.output(0);
  const Tensor& x = node.input(0);
  // The indices count in the smallest shape, which output_shape then pads.
  Sizes frame;
  for (const Dim& size : unpooled_shape(node, {x.shape().begin(), x.shape().end()})) frame.push_back(size.integer());
  if (!std::equal(frame.begin(), frame.end(), y.shape().begin(), std::less_equal<>())) frame = y.shape();
  const Sizes targets = x.size() == 0 ? Sizes() : strided_offsets(frame, strides_of(y.shape()));
  const auto elements = x.to_vector<double>();
  const auto indices = node.input(1).to_vector<int64_t>();
  std::vector<double> result(y.size());
  for (size_t at = 0; at < indices.size(); ++at) {
    if (indices[at] < 0 || indices[at] >= std::ssize(targets))
      node.fail(fmt::format("index {} is outside the {} elements that were pooled", indices[at], targets.size()));
    result[targets[indices[at]]] = elements[at];
  }
  y.assign(result);
}

size_t col2im_axes(ShapeContext& node) {
  for (const size_t input : {1, 2}) {
    const Dim length = node.input(input).with_rank(1)[0];
    if (!length.is_integer()) continue;
    if (length.integer() > Inferred::max_elements) node.fail("image_shape or block_shape has too many axes");
    return length.integer();
  }
  node.give_up("the length of image_shape is unknown");
}

void infer_col2im(ShapeContext& node) {
  const Shape x = node.input(0).with_rank(3).shape();
  const size_t axes = col2im_axes(node);
  const Shape image = sizes_in(node, 1, axes, "image_shape");
  const Shape block = sizes_in(node, 2, axes, "block_shape");
  node.require_equal(x[2], product(convolved_sizes(node, image, block)), "the input's columns and the blocks");
  node.require(divisible(x[1], product(block)), "the elements of a block must divide the input's rows");
  if (axes != 2 && window_attribute(node, "pads", 2 * axes, 0) != Sizes(2 * axes)) {
    constexpr auto how = "with pads and other than 2 spatial axes, ONNX Runtime gives other elements";
    node.warn(how);
    node.dispute(how);
  }
  node.set_shape(0, image_shape(x[0], floor_div(x[1], product(block)), image));
}

template <class T> std::vector<T> folded(const std::vector<T>& columns, const Sizes& offsets, const Sizes& shape) {
  std::vector<T> images(element_count(shape));
  const int64_t plane = count_of(shape, 2, shape.size());
  for (size_t at = 0; at < columns.size(); ++at) {
    const int64_t offset = offsets[at % offsets.size()];
    if (offset >= 0) images[at / offsets.size() * plane + offset] += columns[at];
  }
  return images;
}

void run_col2im(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const Tensor& x = node.input(0);
  const Window window = block_window(node, spatial(y.shape()), node.input(2).to_vector<int64_t>());
  const Sizes offsets = tap_offsets(window, 0, x.shape()[2]);
  // A double does not hold every integer of 64 bits.
  if (is_integer(x.element_type())) {
    y.assign(folded(x.to_vector<uint64_t>(), offsets, y.shape()));
  } else {
    y.assign(folded(x.to_vector<double>(), offsets, y.shape()));
  }
}

}  // namespace

void register_unpooling(Registry& registry) {
  define(registry, "MaxUnpool", {9})
      .inputs(2, 3)
      .attributes({"kernel_shape", "pads", "strides"})
      .size_inputs({2})
      .shape(infer_max_unpool)
      .kernel(run_max_unpool);
  define(registry, "Col2Im", {18})
      .inputs(3)
      .attributes({"dilations", "pads", "strides"})
      .size_inputs({1, 2})
      .shape(infer_col2im)
      .kernel(run_col2im);
}

}  // namespace onnxray::ops::nn
