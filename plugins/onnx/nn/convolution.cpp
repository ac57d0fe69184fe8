#include "onnxray/opkit/convolution.h"

#include "onnx/nn/parts.h"
#include "onnx/nn/stencil.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/gemm.h"

namespace onnxray::ops::nn {
namespace {

/// Each element of `visited` meets a slice of the weights `w`, and finding where takes a step for each axis.
void limit_convolution(ShapeContext& node, const Shape& visited, const Shape& w) {
  limit_work(node, {visited, spatial(w), {w[1], std::ssize(w)}});
}

void infer_conv(ShapeContext& node) {
  node.require_same_type({0, 1, 2});
  const auto [x, w] = convolution_operands(node, 0, 1);
  const Shape y = convolution_shape(node, x, w);
  node.set_shape(0, y);
  require_per_channel(node, 2, w[0]);
  limit_convolution(node, y, w);
}

void run_conv(KernelContext& node) {
  Tensor y = node.output(0);
  y.assign(convolve(node, node.input(0), node.input(1), optional_tensor(node, 2), y.shape()));
}

void infer_conv_transpose(ShapeContext& node) {
  node.require_same_type({0, 1, 2});
  const auto [x, w] = convolution_operands(node, 0, 1);
  const Shape y = transposed_convolution_shape(node, x, w);
  require_per_channel(node, 2, y[1]);
  node.set_shape(0, y);
  limit_convolution(node, x, w);
}

void run_conv_transpose(KernelContext& node) {
  Tensor y = node.output(0);
  y.assign(convolve_transposed(node, node.input(0), node.input(1), optional_tensor(node, 2), y.shape()));
}

constexpr Granularity per_filter = {.axis = 0};

/// An input less its zero point.
Tensor centered(const KernelContext& node, size_t input, size_t zero_point) {
  const Tensor& quantized = node.input(input);
  const auto steps = dequantize(quantized, Tensor::of<float>({}, {1}), optional_tensor(node, zero_point), per_filter);
  return Tensor::of(quantized.shape(), steps);
}

void infer_conv_integer(ShapeContext& node) {
  node.set_type(0, ElementType::Int32);
  require_zero_point_types(node, {{0, 2}, {1, 3}});
  const auto [x, w] = convolution_operands(node, 0, 1);
  require_per_tensor(node, {2});
  require_quantization_parameter(node, 3, w, per_filter);
  const Shape y = convolution_shape(node, x, w);
  node.set_shape(0, y);
  limit_convolution(node, y, w);
}

void run_conv_integer(KernelContext& node) {
  Tensor y = node.output(0);
  y.assign(convolve(node, centered(node, 0, 2), centered(node, 1, 3), nullptr, y.shape()));
}

void infer_qlinear_conv(ShapeContext& node) {
  require_zero_point_types(node, {{0, 2}, {3, 5}});
  const auto [x, w] = convolution_operands(node, 0, 3);
  require_per_tensor(node, {1, 2, 6, 7});
  for (const size_t parameter : {4, 5}) require_quantization_parameter(node, parameter, w, per_filter);
  require_per_channel(node, 8, w[0]);
  const Shape y = convolution_shape(node, x, w);
  node.set_shape(0, y);
  limit_convolution(node, y, w);
}

void run_qlinear_conv(KernelContext& node) {
  const Tensor y = node.output(0);
  auto sums = convolve(node, centered(node, 0, 2), centered(node, 3, 5), optional_tensor(node, 8), y.shape());
  const auto x_scale = node.input(1).item<float>();
  const auto y_scale = node.input(6).item<float>();
  const std::vector<double> w_scales = spread_parameter(node.input(4), y.shape());
  for (size_t at = 0; at < sums.size(); ++at) sums[at] *= x_scale * static_cast<float>(w_scales[at]) / y_scale;
  quantize(std::move(sums), Tensor::of<float>({}, {1}), &node.input(7), y);
}

void infer_deform_conv(ShapeContext& node) {
  node.require_same_type({0, 1, 2, 3, 4});
  if (node.input(2).has_rank()) node.input(0).with_rank(node.input(2).rank());
  const auto [x, w] = convolution_operands(node, 0, 1);
  const Shape y = convolution_shape(node, x, w);
  const int64_t offset_groups = positive_attribute(node, "offset_group");
  node.require(divisible(x[1], offset_groups), "offset_group must divide the channels");
  const Shape places = spatial(y);
  const Dim samples = product(spatial(w)) * offset_groups;
  require_shape(node, 2, image_shape(x[0], samples * std::ssize(places), places),
                "offset's shape and [batch, offset_group * taps * axes, output sizes...]");
  require_per_channel(node, 3, w[0]);
  require_shape(node, 4, image_shape(x[0], samples, places),
                "mask's shape and [batch, offset_group * taps, output sizes...]");
  node.set_shape(0, y);
  limit_work(node, {y, w, spatial(x)});
}

/// What each tap of the kernel reads in each channel at each place: [batch, channels, taps, places].
std::vector<double> deformed_columns(const KernelContext& node, const Sizes& output) {
  const Sizes& shape = node.input(0).shape();
  const Sizes kernel = spatial(node.input(1).shape());
  const Window window = convolution_window(node, spatial(shape), kernel, output);
  const auto x = node.input(0).to_vector<double>();
  const auto shifts = node.input(2).to_vector<double>();
  const auto mask = node.has_input(4) ? node.input(4).to_vector<double>() : std::vector<double>();
  const int64_t taps = element_count(kernel);
  const int64_t places = element_count(output);
  const int64_t plane = count_of(shape, 2, shape.size());
  const auto groups = node.attribute<int64_t>("offset_group");
  const int64_t channels = shape[1] / groups;
  std::vector<double> columns(buffer_length(element_count(Sizes{shape[0], shape[1], taps, places})));
  if (x.empty()) return columns;

  Sizes tap(window.size());
  Sizes place(window.size());
  for (int64_t row = 0; row < shape[0] * groups * taps; ++row, advance(tap, kernel)) {
    for (int64_t at = 0; at < places; ++at, advance(place, output)) {
      Stencil stencil;
      for (size_t axis = 0; axis < window.size(); ++axis) {
        const double shift = shifts[(row * window.size() + axis) * places + at];
        stencil.add_axis(window[axis].image, static_cast<double>(window[axis].index(place[axis], tap[axis])) + shift);
      }
      const double factor = mask.empty() ? 1 : mask[row * places + at];
      for (int64_t image = row / taps * channels; image < (row / taps + 1) * channels; ++image)
        columns[(image * taps + row % taps) * places + at] = factor * stencil.read(x.data() + image * plane);
    }
  }
  return columns;
}

void run_deform_conv(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const Tensor& w = node.input(1);
  const auto weights = w.to_vector<double>();
  const auto columns = deformed_columns(node, spatial(y.shape()));
  const auto groups = node.attribute<int64_t>("group");
  const int64_t filters = w.shape()[0] / groups;
  const int64_t rows = count_of(w.shape(), 1, w.rank());
  const int64_t places = count_of(y.shape(), 2, y.rank());
  auto sums = node.has_input(3) ? spread_parameter(node.input(3), y.shape()) : std::vector<double>(y.size());
  for (int64_t block = 0; block < y.shape()[0] * groups; ++block) {
    gemm(Matrix::of(weights.data() + block % groups * filters * rows, filters, rows),
         Matrix::of(columns.data() + block * rows * places, rows, places), sums.data() + block * filters * places);
  }
  y.assign(sums);
}

}  // namespace

void register_convolutions(Registry& registry) {
  with_convolution_attributes(define(registry, "Conv")).inputs(2, 3).shape(infer_conv).kernel(run_conv);
  with_convolution_attributes(define(registry, "ConvTranspose"))
      .inputs(2, 3)
      .attributes({"output_padding", "output_shape"})
      .shape(infer_conv_transpose)
      .kernel(run_conv_transpose);
  with_convolution_attributes(registry.op("", "ConvInteger", {10}))
      .inputs(2, 4)
      .outputs(1)
      .deterministic()
      .shape(infer_conv_integer)
      .kernel(run_conv_integer);
  with_convolution_attributes(define(registry, "QLinearConv", {10}))
      .inputs(8, 9)
      .typed_like(7)
      .shape(infer_qlinear_conv)
      .kernel(run_qlinear_conv);
  define(registry, "DeformConv", {19})
      .inputs(3, 5)
      .attribute("group", 1)
      .attribute("offset_group", 1)
      .attributes({"dilations", "kernel_shape", "pads", "strides"})
      .shape(infer_deform_conv)
      .kernel(run_deform_conv);
}

}  // namespace onnxray::ops::nn
