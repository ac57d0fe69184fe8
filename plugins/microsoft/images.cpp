// Convolutions and poolings that are fused, quantized, or have their channels last.

#include "families.h"
#include "layout.h"
#include "onnxray/opkit/convolution.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/pooling.h"
#include "onnxray/opkit/work.h"
#include "resampling.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_fused_conv(ShapeContext& node, const ImageLayout& image, const ImageLayout& weights) {
  node.require_same_type({0, 1, 2, 3});
  const auto [x, w] = convolution_operands(node, 0, 1);
  const Shape shape = image.stored(convolution_shape(node, image.planar(x), weights.planar(w)));
  require_per_channel(node, 2, w[0]);
  require_fit(node, 3, shape, "Z");
  node.set_shape(0, shape);
  limit_work(node, {shape, {w.begin() + 1, w.end()}});
}

void run_fused_conv(KernelContext& node, const ImageLayout& image, const ImageLayout& weights) {
  const auto activation = FusedActivation::of(node);
  Tensor output = node.output(0);
  const Sizes shape = image.planar(output.shape());
  auto values = image.stored(
      convolve(node, image.planar(node.input(0)), weights.planar(node.input(1)), optional_tensor(node, 2), shape),
      shape);
  add_repeated(values, node, 3);
  for (double& value : values) value = activation(value);
  output.assign(values);
}

namespace qconv_input {
enum : size_t { x, x_scale, x_zero_point, w, w_scale, w_zero_point, y_scale, y_zero_point, bias };
}

void infer_quantized_conv(ShapeContext& node) {
  using namespace qconv_input;
  const ImageLayout layout(node.flag("channels_last"));
  const auto [image, weights] = convolution_operands(node, x, w);
  const Shape shape = layout.stored(convolution_shape(node, layout.planar(image), weights));
  node.set_shape(0, shape);
  require_per_tensor(node, {x_scale, x_zero_point, y_scale, y_zero_point});
  for (const size_t parameter : {w_scale, w_zero_point})
    require_quantization_parameter(node, parameter, weights, {.axis = 0});
  require_per_channel(node, bias, weights[0]);
  limit_work(node, {shape, {weights.begin() + 1, weights.end()}});
}

void run_quantized_conv(KernelContext& node) {
  using namespace qconv_input;
  const ImageLayout layout(node.flag("channels_last"));
  const Tensor output = node.output(0);
  const Sizes shape = layout.planar(output.shape());
  const auto steps = [&](const Tensor& tensor, size_t zero_point) {
    return Tensor::of(tensor.shape(),
                      dequantize(tensor, Tensor::of<float>({}, {1}), &node.input(zero_point), {.axis = 0}));
  };
  auto values = convolve(node, steps(layout.planar(node.input(x)), x_zero_point), steps(node.input(w), w_zero_point),
                         optional_tensor(node, bias), shape);
  const auto scales = spread_parameter(node.input(w_scale), shape);
  const auto factor = node.input(x_scale).item<double>();
  for (size_t at = 0; at < values.size(); ++at) values[at] *= factor * scales[at];
  quantize(layout.stored(values, shape), node.input(y_scale), &node.input(y_zero_point), output);
}

void set_pooled_shape(ShapeContext& node, const ImageLayout& layout) {
  const auto& kernel = node.attribute<Sizes>("kernel_shape");
  const Shape x = layout.planar(node.input(0).with_rank(kernel.size() + 2).shape());
  const Shape shape = layout.stored(image_shape(x[0], x[1], pooled_sizes(node, spatial(x))));
  node.set_shape(0, shape);
  limit_work(node, {shape, Shape(kernel.begin(), kernel.end())});
}

void run_nhwc_max_pool(KernelContext& node) {
  const ImageLayout layout(true);
  Tensor output = node.output(0);
  if (output.size() == 0) return;
  const Sizes shape = layout.planar(output.shape());
  const Tensor image = layout.planar(node.input(0));
  const auto values = max_pool(pooling_window(node, spatial(image.shape()), spatial(shape)), image.to_vector<double>(),
                               shape, lowest_of(output.element_type()));
  output.assign(layout.stored(values, shape));
}

void infer_quantized_pool(ShapeContext& node, bool global) {
  node.require_same_type({0, 2, 4});
  require_per_tensor(node, {1, 2, 3, 4});
  const ImageLayout layout(node.flag("channels_last"));
  if (global) {
    node.set_shape(0, layout.stored(globally_pooled_shape(layout.planar(node.input(0).with_min_rank(2).shape()))));
  } else {
    set_pooled_shape(node, layout);
  }
}

void run_quantized_pool(KernelContext& node, bool global) {
  const ImageLayout layout(node.flag("channels_last"));
  const Tensor output = node.output(0);
  const Sizes shape = layout.planar(output.shape());
  const Tensor image = layout.planar(node.input(0));
  const Sizes sizes = spatial(image.shape());
  Window window = global ? global_window(sizes) : pooling_window(node, sizes, spatial(shape));
  // Unlike AveragePool, it counts as padding also what ceil_mode lets a window reach beyond the pads.
  for (WindowAxis& axis : window) axis.pad_end += axis.stride;
  const auto means = average_pool(window, dequantize(image, node.input(1), optional_tensor(node, 2)), shape,
                                  !global && node.flag("count_include_pad"));
  if (global) {
    quantize(layout.stored(means, shape), node.input(3), optional_tensor(node, 4), output);
  } else {
    quantize_rounding_last(node, layout.stored(means, shape), 3);
  }
}

}  // namespace

void register_images(Registry& registry) {
  const auto convolution = [&](std::string_view name, ImageLayout image, ImageLayout weights) {
    return with_convolution_attributes(define(registry, name))
        .shape([=](ShapeContext& node) { infer_fused_conv(node, image, weights); })
        .kernel([=](KernelContext& node) { run_fused_conv(node, image, weights); });
  };
  const ImageLayout planar(false);
  const ImageLayout channels_last(true);
  convolution("FusedConv", planar, planar).inputs(2, 4).attributes({"activation", "activation_params"});
  convolution("NhwcFusedConv", channels_last, planar).inputs(2, 4).attributes({"activation", "activation_params"});
  convolution("NhwcConv", channels_last, channels_last).inputs(2, 3);
  with_convolution_attributes(define(registry, "QLinearConv"))
      .inputs(8, 9)
      .typed_like(qconv_input::y_zero_point)
      .attribute("channels_last", 0)
      .shape(infer_quantized_conv)
      .kernel(run_quantized_conv);

  with_window_attributes(define(registry, "NhwcMaxPool"))
      .inputs(1)
      .attribute("ceil_mode", 0)
      .shape([=](ShapeContext& node) { set_pooled_shape(node, channels_last); })
      .kernel(run_nhwc_max_pool);
  const auto quantized_pool = [&](std::string_view name, bool global) {
    return define(registry, name)
        .inputs(2, 5)
        .attribute("channels_last", 0)
        .shape([global](ShapeContext& node) { infer_quantized_pool(node, global); })
        .kernel([global](KernelContext& node) { run_quantized_pool(node, global); });
  };
  quantized_pool("QLinearGlobalAveragePool", true);
  with_window_attributes(quantized_pool("QLinearAveragePool", false))
      .attribute("ceil_mode", 0)
      .attribute("count_include_pad", 0);
}

}  // namespace onnxray::ops::microsoft
