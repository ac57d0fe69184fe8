// com.microsoft.nchwc, which ONNX Runtime's optimizer writes at its highest level. An image is declared as
// [batch, channels, height, width], but lies in memory as [batch, channels / block, height, width, block].

#include <fmt/format.h>

#include <algorithm>

#include "families.h"
#include "layout.h"
#include "nchwc_blocks.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/convolution.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/pooling.h"
#include "resampling.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

/// Converts between the order of the blocks and the planar one.
class Blocks {
 public:
  explicit Blocks(KernelContext& node)
      : node_(node), size_(node.state_of({}, [&] { return block_size(node.node().graph().model()); })) {
    if (size_ == 0) {
      node.fail(
          "the model does not show whether its blocks have 8 or 16 channels; optimize the original with "
          "ORT_ENABLE_EXTENDED in place of ORT_ENABLE_ALL");
    }
  }

  [[nodiscard]] int64_t size() const { return size_; }

  /// Moves the blocks of axis `axis`, which lie innermost in memory, back to their place.
  [[nodiscard]] Tensor undo(const Tensor& tensor, size_t axis = 1) const {
    const AxisSplit split(tensor.shape(), axis);
    const Sizes stored = {split.outer, count(split.length), split.inner, size_};
    return transposed(tensor.reshaped(stored), {0, 1, 3, 2}).reshaped(tensor.shape());
  }

  /// The elements of a planar image in the order of its blocks.
  [[nodiscard]] std::vector<double> make(const std::vector<double>& values, const Sizes& shape) const {
    const Sizes planar = {shape[0], count(shape[1]), size_, count_of(shape, 2, 4)};
    return transposed(Tensor::borrow<double>(planar, values), {0, 1, 3, 2}).to_vector<double>();
  }

 private:
  [[nodiscard]] int64_t count(int64_t channels) const {
    if (channels % size_ != 0) node_.fail(fmt::format("{} channels do not fill blocks of {}", channels, size_));
    return channels / size_;
  }

  const NodeContext& node_;
  int64_t size_;
};

const Shape& image_operand(ShapeContext& node) {
  node.dispute("the size of the blocks depends on the processor");
  return node.input(0).with_rank(4).shape();
}

void infer_reorder_input(ShapeContext& node) {
  Shape shape = ImageLayout(node.flag("channels_last")).planar(image_operand(node));
  const auto padded = [&](int64_t block) { return ceil_div(shape[1], block) * block; };
  if (node.proves(eq(padded(narrow_block), padded(wide_block)))) {
    shape[1] = padded(wide_block);
  } else if (const Model& model = node.node().graph().model(); const int64_t shown = shown_block_size(model)) {
    shape[1] = padded(shown);
  } else {
    shape[1] = node.disputed(padded(std::max(block_size(model), narrow_block)), padded(wide_block),
                             "the channels are padded to a multiple of 8 or of 16, depending on the processor");
  }
  node.set_shape(0, shape);
}

void run_reorder_input(KernelContext& node) {
  const Blocks blocks(node);
  Tensor output = node.output(0);
  const Tensor image = ImageLayout(node.flag("channels_last")).planar(node.input(0));
  const auto x = image.to_vector<double>();
  const int64_t given = count_of(image.shape(), 1, 4);
  const int64_t padded = count_of(output.shape(), 1, 4);
  std::vector<double> values(output.size());
  for (int64_t at = 0; at < image.size(); ++at) values[at / given * padded + at % given] = x[at];
  output.assign(blocks.make(values, output.shape()));
}

void infer_reorder_output(ShapeContext& node) {
  Shape shape = image_operand(node);
  const int64_t channels = count_attribute(node, "channels");
  node.require(le(channels, shape[1]), "the input must have the channels that are kept");
  shape[1] = channels;
  node.set_shape(0, ImageLayout(node.flag("channels_last")).stored(shape));
}

void run_reorder_output(KernelContext& node) {
  const Blocks blocks(node);
  const Tensor image = part_of(blocks.undo(node.input(0)), 1, 0, node.attribute<int64_t>("channels"));
  node.output(0).assign(ImageLayout(node.flag("channels_last")).stored(image.to_vector<double>(), image.shape()));
}

void infer_conv(ShapeContext& node) {
  const Shape& w = node.input(1).with_rank(4).shape();
  const Shape shape = convolution_shape(node, image_operand(node), w);
  if (node.has_input(2) && node.input(2).has_rank())
    node.require(ge(node.input(2).element_count(), w[0]), "the bias must have an element for each channel");
  require_fit(node, 3, shape, "Sum");
  node.set_shape(0, shape);
}

void run_conv(KernelContext& node) {
  const Blocks blocks(node);
  const auto activation = FusedActivation::of(node);
  Tensor output = node.output(0);
  const Sizes& declared = node.input(1).shape();
  // A block of filters lies innermost. With enough channels, a block of those lies just outside it.
  const bool is_wide = declared[1] >= blocks.size();
  Tensor weights = blocks.undo(node.input(1), 0);
  if (is_wide) weights = blocks.undo(weights, 1);
  // With few channels the image is planar, unless the convolution is depthwise.
  const bool is_depthwise = declared[1] == 1 && declared[0] == node.attribute<int64_t>("group");
  const Tensor image = is_wide || is_depthwise ? blocks.undo(node.input(0)) : node.input(0);
  auto values = blocks.make(convolve(node, image, weights, optional_tensor(node, 2), output.shape()), output.shape());
  add_repeated(values, node, 3);
  for (double& value : values) value = activation(value);
  output.assign(values);
}

void infer_pool(ShapeContext& node, bool global) {
  const Shape& x = image_operand(node);
  node.set_shape(0, global ? globally_pooled_shape(x) : image_shape(x[0], x[1], pooled_sizes(node, spatial(x))));
}

void run_pool(KernelContext& node, bool global, bool average) {
  const Blocks blocks(node);
  Tensor output = node.output(0);
  if (output.size() == 0) return;
  const Sizes& shape = output.shape();
  const Sizes sizes = spatial(node.input(0).shape());
  const auto x = blocks.undo(node.input(0)).to_vector<double>();
  Window window = global ? global_window(sizes) : pooling_window(node, sizes, spatial(shape));
  // Unlike AveragePool, it counts as padding also what ceil_mode lets a window reach beyond the pads.
  for (WindowAxis& axis : window) axis.pad_end += axis.stride;
  const auto values = average ? average_pool(window, x, shape, node.attribute<int64_t>("count_include_pad", 0) != 0)
                              : max_pool(window, x, shape, lowest_of(output.element_type()));
  output.assign(blocks.make(values, shape));
}

enum class Coordinates { Asymmetric, AlignCorners, HalfPixel };

Coordinates coordinates_of(const NodeContext& node) {
  return static_cast<Coordinates>(
      choice_of(node, "coordinate_transformation_mode", {"asymmetric", "align_corners", "half_pixel"}));
}

void infer_upsample(ShapeContext& node) {
  Shape shape = image_operand(node);
  const Sizes scales = window_attribute(node, "scales", 4, 1);
  if (scales[0] != 1 || scales[1] != 1) node.fail("the batch and the channels cannot be scaled");
  for (const size_t axis : {2, 3}) shape[axis] *= scales[axis];
  node.set_shape(0, shape);
}

void run_upsample(KernelContext& node) {
  const Blocks blocks(node);
  Tensor output = node.output(0);
  const Sizes& from = node.input(0).shape();
  const Sizes& to = output.shape();
  const bool is_nearest = choice_of(node, "mode", {"nearest", "linear"}) == 0;
  const Coordinates coordinates = coordinates_of(node);
  const auto source = [&](const Sizes& at, size_t axis) -> double {
    const int64_t scale = to[axis] / from[axis];
    const int64_t nearest = at[axis] / scale;
    if (is_nearest || scale == 1) return nearest;
    const double index = at[axis];
    if (coordinates == Coordinates::AlignCorners) return index * (from[axis] - 1) / (to[axis] - 1);
    return coordinates == Coordinates::HalfPixel ? std::max((index + 0.5) / scale - 0.5, 0.0) : index / scale;
  };
  const auto x = blocks.undo(node.input(0)).to_vector<double>();
  std::vector<double> values;
  for_each_index(to, [&](const Sizes& at) {
    const double* plane = &x[(at[0] * from[1] + at[1]) * from[2] * from[3]];
    values.push_back(bilinear_sample(plane, from[2], from[3], source(at, 2), source(at, 3)));
  });
  output.assign(blocks.make(values, to));
}

}  // namespace

void register_nchwc(Registry& registry) {
  const auto layer = [&](std::string_view name) {
    return registry.op(nchwc_domain, name)
        .inputs(1)
        .outputs(1)
        .typed_like(0)
        .deterministic()
        .continuous(Positions::all());
  };
  layer("ReorderInput").attribute("channels_last", 0).shape(infer_reorder_input).kernel(run_reorder_input);
  layer("ReorderOutput")
      .attribute("channels_last", 0)
      .attributes({"channels"})
      .shape(infer_reorder_output)
      .kernel(run_reorder_output);
  with_convolution_attributes(layer("Conv"))
      .inputs(2, 4)
      .attributes({"activation", "activation_params"})
      .may_overwrite({3})
      .shape(infer_conv)
      .kernel(run_conv);
  layer("Upsample")
      .attributes({"coordinate_transformation_mode", "mode", "scales"})
      .shape(infer_upsample)
      .kernel(run_upsample);

  const auto pool = [&](std::string_view name, bool global, bool average) {
    return layer(name).shape([=](ShapeContext& node) { infer_pool(node, global); }).kernel([=](KernelContext& node) {
      run_pool(node, global, average);
    });
  };
  pool("GlobalAveragePool", true, true);
  pool("GlobalMaxPool", true, false);
  with_window_attributes(pool("AveragePool", false, true)).attribute("ceil_mode", 0).attribute("count_include_pad", 0);
  with_window_attributes(pool("MaxPool", false, false)).attribute("ceil_mode", 0).attribute("storage_order", 0);
}

}  // namespace onnxray::ops::microsoft
