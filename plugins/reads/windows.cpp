// Operators that slide a window over an image, or resample it.

#include <cmath>
#include <numeric>

#include "onnxray/opkit/resize.h"
#include "onnxray/opkit/window.h"
#include "reads/rules.h"

namespace onnxray::ops::reads {
namespace {

/// The attributes of a window along one spatial axis.
struct Slide {
  Slide(const NodeContext& node, size_t count, size_t axis, const Dim& taps)
      : auto_pad(node.attribute<std::string>("auto_pad", "NOTSET")),
        stride(window_attribute(node, "strides", count, 1)[axis]),
        dilation(window_attribute(node, "dilations", count, 1)[axis]),
        pad(window_attribute(node, "pads", 2 * count, 0)[axis]),
        extent((taps - 1) * dilation + 1) {
    if (pad != 0 && !auto_pad.empty() && auto_pad != "NOTSET") node.fail("runtimes may take either padding");
  }

  [[nodiscard]] bool is_same() const { return auto_pad.starts_with("SAME"); }

  std::string auto_pad;
  int64_t stride;
  int64_t dilation;
  int64_t pad;
  Dim extent;
};

/// For the spatial axes of input 0, which start at axis 2. `kernel` has a size for each.
AxisReads sliding_axes(const ReadContext& node, const Shape& kernel) {
  const Shape& image = node.input_shape(0);
  if (image.size() != kernel.size() + 2) node.fail("the kernel does not fit the image");
  AxisReads axes = leading_axes(node, 0, 1);
  for (size_t axis = 2; axis < image.size(); ++axis) {
    const Slide slide(node, kernel.size(), axis - 2, kernel[axis - 2]);
    Dim least_pad = slide.pad;
    Dim most_pad = slide.pad;
    if (slide.is_same()) {
      if (slide.dilation != 1) continue;  // runtimes disagree
      // The padding follows the size's remainder by the stride. Where it would be negative, runtimes may take 0.
      const Dim remainder = node.facts().simplify(mod(image[axis] - 1, slide.stride));
      const bool is_fixed = remainder.is_integer() && node.proves(ge(slide.extent, slide.stride));
      const Dim total = slide.extent - (slide.auto_pad == "SAME_UPPER" ? 1 : 0);
      least_pad = floor_div(total - (is_fixed ? remainder : slide.stride - 1), 2);
      most_pad = is_fixed ? least_pad : floor_div(total, 2);
    }
    const Dim start = node.position() * slide.stride;
    axes[axis] = {axis, start - most_pad, start - least_pad + slide.extent - 1};
  }
  return axes;
}

Reads::Value convolving(size_t weights) {
  return [weights](ReadContext& node) {
    if (node.attribute<int64_t>("channels_last", 0) == 0)
      node.reads(0, 0, sliding_axes(node, spatial(shape_with_rank(node, weights, 2))));
  };
}

void read_fused_convolution(ReadContext& node) {
  convolving(1)(node);
  if (node.has_input(3)) node.reads(0, 3, node.broadcast_axes(node.input_shape(3), node.output_shape()));
}

void read_pooled(ReadContext& node) {
  if (node.attribute<int64_t>("channels_last", 0) != 0) return read_rows(node, 0, 0);
  const auto& kernel = node.attribute<Sizes>("kernel_shape");
  AxisReads axes = sliding_axes(node, {kernel.begin(), kernel.end()});
  axes[1] = node.same(1);
  for (size_t output = 0; output < node.output_count(); ++output) node.reads(output, 0, axes);
}

void read_transposed_convolution(ReadContext& node) {
  const Shape kernel = spatial(shape_with_rank(node, 1, 2));
  AxisReads axes = leading_axes(node, 0, 1);
  if (axes.size() != kernel.size() + 2 || axes.size() != node.output_shape().size()) node.fail("the ranks differ");
  for (size_t axis = 2; axis < axes.size(); ++axis) {
    const Slide slide(node, kernel.size(), axis - 2, kernel[axis - 2]);
    Dim least_pad = slide.pad;
    Dim most_pad = slide.pad;
    if (slide.is_same() || !node.attribute<Sizes>("output_shape", {}).empty()) {
      // Opsets and runtimes differ in which side gets the odd one.
      const Dim total = (node.input_shape(0)[axis] - 1) * slide.stride + slide.extent - node.output_shape().at(axis) +
                        window_attribute(node, "output_padding", kernel.size(), 0)[axis - 2];
      if (!node.proves(ge(total, 0))) continue;
      least_pad = floor_div(total, 2);
      most_pad = ceil_div(total, 2);
    }
    axes[axis] = {axis, floor_div(node.position() + least_pad - slide.extent + slide.stride, slide.stride),
                  floor_div(node.position() + most_pad, slide.stride)};
  }
  node.reads(0, 0, std::move(axes));
}

/// `to` positions of the output for each `from` of the input.
struct Ratio {
  int64_t to;
  int64_t from;
};

/// Only a ratio that both the sizes and `scale`, if there is one, have exactly: runtimes differ on others.
std::optional<Ratio> resize_ratio(const TypedContext& node, size_t axis, std::optional<double> scale) {
  constexpr int64_t largest = 1024;
  const Dim& input = node.input_shape(0)[axis];
  const Dim& output = node.output_shape().at(axis);
  std::vector<Ratio> candidates;
  if (scale) {
    if (*scale <= largest && *scale * largest == std::floor(*scale * largest))
      candidates.push_back({std::llround(*scale * largest), largest});
  } else if (input.is_integer() && output.is_integer()) {
    candidates.push_back({output.integer(), input.integer()});
  } else if (input != 0 && output != 0) {
    const Dim up = node.facts().simplify(floor_div(output, input));
    const Dim down = node.facts().simplify(floor_div(input, output));
    candidates = {{1, 1}, {up.is_integer() ? up.integer() : 0, 1}, {1, down.is_integer() ? down.integer() : 0}};
  }
  for (const auto [to, from] : candidates) {
    if (to > 0 && from > 0 && node.is_same(output * from, input * to))
      return Ratio{to / std::gcd(to, from), from / std::gcd(to, from)};
  }
  return std::nullopt;
}

AxisRead resized_axis(const ReadContext& node, const ResizeMode& mode, size_t axis, Ratio ratio) {
  using enum ResizeMode::Coordinates;
  const auto [to, from] = ratio;
  if (to == from) return node.same(axis);
  if (std::max(to, from) > INT64_MAX / 2) return {};  // both are doubled below
  const bool is_centered = mode.coordinates != Asymmetric;
  if (mode.coordinates == AlignCorners) return {};
  if (mode.coordinates == PytorchHalfPixel && to < from && !node.proves(ge(node.output_shape()[axis], 2))) return {};
  const bool rounds_down = mode.rounding == ResizeMode::Rounding::Down || mode.rounding == ResizeMode::Rounding::Legacy;
  const bool rounds_to_nearest = !rounds_down && mode.rounding != ResizeMode::Rounding::Up;
  if (mode.filter == ResizeMode::Filter::Nearest && from == 1 && (is_centered ? rounds_to_nearest : rounds_down)) {
    const Dim at = floor_div(node.position(), to);
    return {axis, at, at};
  }
  // The sample lies at `twice / (2 * to)`. Where that is whole, rounding may move it to either side.
  const Dim twice = 2 * from * node.position() + (is_centered ? from - to : 0);
  const Dim taps = mode.filter == ResizeMode::Filter::Cubic ? 2 : 1;
  const Dim reach = mode.antialias && to < from ? ceil_div(taps * from, to) : taps;
  return {axis, floor_div(twice - 1, 2 * to) + 1 - reach, floor_div(twice, 2 * to) + reach};
}

void read_resized(ReadContext& node) {
  using enum ResizeMode::Coordinates;
  const ResizeMode mode(node);
  AxisReads axes = node.same_axes(node.input_shape(0).size());
  const std::vector<size_t> resized = resized_axes(node, axes.size());
  const auto is_given = [&](size_t input) { return node.has_input(input) && product(node.input_shape(input)) != 0; };
  std::optional<std::vector<double>> scales = scales_in_attributes(node);
  const bool by_scales = scales || is_given(resize_scales_input(node));
  if (by_scales && !scales) {
    const TensorPtr& content = node.inferred(resize_scales_input(node)).content;
    if (!content) node.fail("the scales are not known");
    scales = content->load().to_vector<double>();
  }
  if ((scales && scales->size() != resized.size()) || axes.size() != node.output_shape().size())
    node.fail("the ranks differ");
  const bool is_regular = mode.coordinates != Crop && mode.coordinates != TfHalfPixel &&
                          (by_scales || mode.aspect == ResizeMode::Aspect::Stretch);
  for (size_t i = 0; i < resized.size(); ++i) {
    const auto ratio = resize_ratio(node, resized[i], scales ? std::optional((*scales)[i]) : std::nullopt);
    axes[resized[i]] = is_regular && ratio ? resized_axis(node, mode, resized[i], *ratio) : AxisRead{};
  }
  node.reads(0, 0, std::move(axes));
}

void read_frames(ReadContext& node) {
  const Dim length = node.has_input(3) ? node.integers(3).at(0) : shape_with_rank(node, 2, 1)[0];
  const Dim first = node.position() * node.integers(1).at(0);
  node.reads(0, 0, {node.same(0), {1, first, first + length - 1}, {}});
}

}  // namespace

void register_windows(Registry& registry) {
  attach_each<Reads>(registry, "", {"Conv", "ConvInteger"}, convolving(1));
  attach_each<Reads>(registry, "", {"QLinearConv"}, convolving(3));
  attach_each<Reads>(registry, microsoft, {"QLinearConv"}, convolving(3));
  attach_each<Reads>(registry, microsoft, {"FusedConv"}, read_fused_convolution);
  attach_each<Reads>(registry, "", {"ConvTranspose"}, read_transposed_convolution);
  attach_each<Reads>(registry, "", {"AveragePool", "LpPool", "MaxPool"}, read_pooled);
  attach_each<Reads>(registry, microsoft, {"QLinearAveragePool"}, read_pooled);
  attach_each<Reads>(registry, "", {"Resize", "Upsample"}, read_resized);
  attach_each<Reads>(registry, "", {"STFT"}, read_frames);
  attach_each<Reads>(registry, "", {"GridSample"}, [](ReadContext& node) {
    keep_leading(node, 2);
    read_rows(node, 0, 1);
  });
}

}  // namespace onnxray::ops::reads
