// Operators whose inputs decide the size of the images that they give.

#include "resampling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "families.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/convolution.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/pooling.h"
#include "onnxray/opkit/work.h"
#include "onnxray/rewrite/matching.h"
#include "steps.h"

namespace onnxray::ops::microsoft {

double bilinear_sample(const double* plane, int64_t height, int64_t width, double row, double column) {
  const auto between = [](double place, int64_t size, const auto& read) {
    const int64_t first = std::min(static_cast<int64_t>(place), size - 1);
    return first == place || first + 1 == size ? read(first) : std::lerp(read(first), read(first + 1), place - first);
  };
  return between(row, height,
                 [&](int64_t y) { return between(column, width, [&](int64_t x) { return plane[y * width + x]; }); });
}

std::vector<double> max_pool(const Window& window, const std::vector<double>& x, const Sizes& output, double lowest) {
  std::vector<double> values(element_count(output), lowest);
  for_each_pool(window, output[0] * output[1], [&](int64_t at, const Sizes& offsets, double /*padded_taps*/) {
    for (const int64_t offset : offsets) values[at] = std::max(values[at], x[offset]);
  });
  return values;
}

namespace {

void infer_crop_and_resize(ShapeContext& node) {
  const Dim boxes = node.input(2).with_rank(1)[0];
  require_fit(node, 1, {boxes, 4}, "rois");
  require_fit(node, 3, {2}, "crop_size");
  const Dim channels = node.input(0).with_rank(4)[1];
  node.set_shape(0, {boxes, channels, Dim::unknown(), Dim::unknown()});
  const Shape crop = node.input(3).integers();
  for (const Dim& size : crop) node.require(ge(size, 0), "crop_size must not be negative");
  node.set_shape(0, image_shape(boxes, channels, crop));
}

/// Where sample `index` of `count` lies on an axis. It is a float, as that decides whether it is inside the image.
float crop_coordinate(float start, float end, int64_t size, int64_t index, int64_t count) {
  const auto last = static_cast<float>(size - 1);
  if (count == 1) return (start + end) / 2 * last;
  if (index == count - 1) return end * last;
  return start * last + static_cast<float>(index) * ((end - start) * last / static_cast<float>(count - 1));
}

void run_crop_and_resize(KernelContext& node) {
  Tensor output = node.output(0);
  const Sizes& image = node.input(0).shape();
  const auto x = node.input(0).to_vector<double>();
  const auto boxes = node.input(1).to_vector<float>();
  const Sizes sources = node.input(2).to_vector<int64_t>();
  for (const int64_t source : sources) {
    if (source < 0 || source >= image[0])
      node.fail(fmt::format("batch_indices has {}, but there are {} images", source, image[0]));
  }
  const bool is_nearest = choice_of(node, "mode", {"bilinear", "nearest"}) == 1;
  const double outside = node.attribute<float>("extrapolation_value");
  std::vector<double> values;
  for_each_index(output.shape(), [&](const Sizes& at) {
    const float* box = &boxes[4 * at[0]];
    const float row = crop_coordinate(box[0], box[2], image[2], at[2], output.shape()[2]);
    const float column = crop_coordinate(box[1], box[3], image[3], at[3], output.shape()[3]);
    const bool is_inside = row >= 0 && row <= image[2] - 1 && column >= 0 && column <= image[3] - 1;
    if (!is_inside) return values.push_back(outside);
    const double* plane = &x[(sources[at[0]] * image[1] + at[1]) * image[2] * image[3]];
    values.push_back(bilinear_sample(plane, image[2], image[3], is_nearest ? std::round(row) : row,
                                     is_nearest ? std::round(column) : column));
  });
  output.assign(values);
}

void infer_dynamic_conv_transpose(ShapeContext& node) {
  const auto [x, w] = convolution_operands(node, 0, 1);
  const Shape whole = transposed_convolution_shape(node, x, w);
  const size_t axes = x.size() - 2;
  require_per_channel(node, 3, whole[1]);
  require_fit(node, 2, {2 * std::ssize(x) - 4}, "Pads");
  node.set_shape(0, image_shape(whole[0], whole[1], Shape(axes, Dim::unknown())));
  const Shape pads = node.input(2).integers();
  Shape sizes = spatial(whole);
  for (size_t axis = 0; axis < axes; ++axis) {
    sizes[axis] -= pads[axis] + pads[axes + axis];
    node.require(ge(sizes[axis], 0), "the pads must not remove more than the whole output");
  }
  node.set_shape(0, image_shape(whole[0], whole[1], sizes));
  limit_work(node, {whole, {w[0]}, spatial(w)});
}

void run_dynamic_conv_transpose(KernelContext& node) {
  Tensor output = node.output(0);
  const Sizes pads = node.input(2).to_vector<int64_t>();
  if (std::ranges::min(pads) < 0) node.fail("the pads must not be negative");
  const size_t axes = output.rank() - 2;
  Sizes whole = output.shape();
  for (size_t axis = 0; axis < axes; ++axis) whole[2 + axis] += pads[axis] + pads[axes + axis];
  Tensor image =
      Tensor::of(whole, convolve_transposed(node, node.input(0), node.input(1), optional_tensor(node, 3), whole));
  for (size_t axis = 0; axis < axes; ++axis) image = part_of(image, 2 + axis, pads[axis], output.shape()[2 + axis]);
  output.assign(image.to_vector<double>());
}

std::optional<std::string> automatic_padding(const NodeContext& node) {
  const auto mode = rewrites::attribute_or<std::string>(node.node(), "auto_pad", "NOTSET");
  return mode == "NOTSET" ? std::nullopt : std::optional("auto_pad " + in_quotes(mode));
}

}  // namespace

void register_resampling(Registry& registry) {
  define(registry, "CropAndResize")
      .inputs(4)
      .attribute("extrapolation_value", 0.0F)
      .attribute("mode", "bilinear")
      .size_inputs({3})
      .continuous({0})
      .shape(infer_crop_and_resize)
      .kernel(run_crop_and_resize);
  define(registry, "ConvTransposeWithDynamicPads")
      .inputs(3, 4)
      .attribute("group", 1)
      .attributes({"auto_pad", "dilations", "kernel_shape", "output_padding", "strides"})
      .excludes(automatic_padding)
      .size_inputs({2})
      .continuous(Positions::all())
      .shape(infer_dynamic_conv_transpose)
      .kernel(run_dynamic_conv_transpose);
}

}  // namespace onnxray::ops::microsoft
