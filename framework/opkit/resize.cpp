#include "onnxray/opkit/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops {
namespace {

ResizeMode::Filter resize_filter(const NodeContext& node) {
  if (node.opset() < 11 && node.attribute<std::string>("mode", {}) == "bilinear") return ResizeMode::Filter::Linear;
  return static_cast<ResizeMode::Filter>(choice_of(node, "mode", {"nearest", "linear", "cubic"}));
}

double nearest_index(ResizeMode::Rounding rounding, const ResizeAxis& axis, double source) {
  using enum ResizeMode::Rounding;
  switch (rounding) {
    case HalfDown: return std::ceil(source - 0.5);
    case HalfUp: return std::floor(source + 0.5);
    case Down: return std::floor(source);
    case Up: return std::ceil(source);
    case Legacy: break;
  }
  return axis.to < axis.from ? std::ceil(source) : std::floor(source);
}

/// Gives all of `axes` the smallest or the largest of their scales.
void share_scale(std::vector<ResizeAxis>& geometry, const std::vector<size_t>& axes, ResizeMode::Aspect aspect) {
  const auto smaller = [&](size_t a, size_t b) {
    return geometry[a].to * geometry[b].from < geometry[b].to * geometry[a].from;
  };
  const auto [least, most] = std::minmax_element(axes.begin(), axes.end(), smaller);
  const ResizeAxis chosen = geometry[aspect == ResizeMode::Aspect::NotLarger ? *least : *most];
  for (const size_t axis : axes) {
    geometry[axis].to = chosen.to;
    geometry[axis].from = chosen.from;
  }
}

}  // namespace

ResizeMode::ResizeMode(const NodeContext& node)
    : filter(resize_filter(node)),
      coordinates(static_cast<Coordinates>(
          choice_of(node, "coordinate_transformation_mode",
                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                     "tf_crop_and_resize", "tf_half_pixel_for_nn"}))),
      rounding(static_cast<Rounding>(
          choice_of(node, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
      aspect(
          static_cast<Aspect>(choice_of(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}))),
      antialias(node.attribute<int64_t>("antialias", 0) != 0),
      exclude_outside(node.attribute<int64_t>("exclude_outside", 0) != 0),
      cubic_coefficient(node.attribute<float>("cubic_coeff_a", -0.75F)),
      extrapolation_value(node.attribute<float>("extrapolation_value", 0)) {
  if (node.opset() >= 11) return;
  coordinates = Coordinates::Asymmetric;
  rounding = node.node().op_type() == "Upsample" ? Rounding::Down : Rounding::Legacy;
}

std::vector<size_t> resized_axes(const NodeContext& node, size_t rank) {
  const auto stated = node.attribute<Sizes>("axes", {});
  if (!stated.empty()) return node.axes(stated, rank);
  std::vector<size_t> all(rank);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<std::vector<double>> scales_in_attributes(const NodeContext& node) {
  if (node.opset() >= 9) return {};
  if (node.opset() < 7) return {{1, 1, node.attribute<float>("height_scale"), node.attribute<float>("width_scale")}};
  const auto& scales = node.attribute<std::vector<float>>("scales");
  return std::vector<double>(scales.begin(), scales.end());
}

double ResizeAxis::source(const ResizeMode& mode, int64_t index) const {
  using enum ResizeMode::Coordinates;
  const auto unscaled = [&](double position) {
    // A float scale is only so precise: 6 / 1.2F is meant to be 5, and rounding down must not make it 4.
    const double exact = position * from / to;
    return mode.filter == ResizeMode::Filter::Nearest && from == 1 && exact < 0x1p20 ? static_cast<float>(exact)
                                                                                     : exact;
  };
  const auto x = static_cast<double>(index);
  const auto length = static_cast<double>(input);
  const double unrounded_output = length * to / from;
  switch (mode.coordinates) {
    case Symmetric: return length / 2 * (1 - static_cast<double>(output) / unrounded_output) + unscaled(x + 0.5) - 0.5;
    case PytorchHalfPixel: return output > 1 ? unscaled(x + 0.5) - 0.5 : 0;
    case AlignCorners: return output > 1 ? x * (length - 1) / (unrounded_output - 1) : 0;
    case Asymmetric: return unscaled(x);
    case Crop: return std::lerp(start, end, output > 1 ? x / static_cast<double>(output - 1) : 0.5) * (length - 1);
    case TfHalfPixel: return unscaled(x + 0.5);
    case HalfPixel: break;
  }
  return unscaled(x + 0.5) - 0.5;
}

std::vector<ResizeAxis> resize_geometry(const NodeContext& node, const Sizes& input, const Sizes& output,
                                        const Tensor* roi, const Tensor* scales, const Tensor* sizes) {
  if (element_count(input) == 0) node.fail("an empty tensor cannot be resized to one with elements");
  const ResizeMode mode(node);
  const std::vector<size_t> axes = resized_axes(node, input.size());
  std::vector<ResizeAxis> geometry;
  for (size_t axis = 0; axis < input.size(); ++axis) geometry.push_back({input[axis], output[axis]});
  if (axes.empty()) return geometry;

  const bool by_sizes = sizes != nullptr && sizes->size() > 0;
  const Tensor* given = by_sizes ? sizes : scales;
  const auto targets = given != nullptr ? given->to_vector<double>() : scales_in_attributes(node).value();
  for (size_t i = 0; i < axes.size(); ++i) {
    geometry[axes[i]].to = targets.at(i);
    if (by_sizes) geometry[axes[i]].from = static_cast<double>(input[axes[i]]);
  }
  if (by_sizes && mode.aspect != ResizeMode::Aspect::Stretch) share_scale(geometry, axes, mode.aspect);

  if (mode.coordinates != ResizeMode::Coordinates::Crop || roi == nullptr || roi->size() == 0) return geometry;
  const auto ends = roi->to_vector<double>();
  if (ends.size() != 2 * axes.size()) node.fail("roi must have a start and an end for each axis that is resized");
  for (size_t i = 0; i < axes.size(); ++i) {
    geometry[axes[i]].start = ends[i];
    geometry[axes[i]].end = ends[axes.size() + i];
  }
  return geometry;
}

ResizeTaps::ResizeTaps(const ResizeMode& mode, const ResizeAxis& axis) : extrapolated(buffer_length(axis.output)) {
  const bool nearest = mode.filter == ResizeMode::Filter::Nearest;
  const bool cubic = mode.filter == ResizeMode::Filter::Cubic;
  const double narrowing = mode.antialias ? std::min(axis.to / axis.from, 1.0) : 1;
  const double reach = (cubic ? 2 : 1) / narrowing;
  const auto last = static_cast<double>(axis.input - 1);
  width = nearest ? 1 : static_cast<int64_t>(std::ceil(2 * reach));
  indices.resize(buffer_length(element_count(Sizes{axis.output, width})));
  weights.resize(indices.size());

  for (int64_t index = 0; index < axis.output; ++index) {
    const double source = axis.source(mode, index);
    extrapolated[index] = mode.coordinates == ResizeMode::Coordinates::Crop && !(source >= 0 && source <= last);
    if (extrapolated[index]) continue;
    const double first = nearest ? nearest_index(mode.rounding, axis, source) : std::floor(source - reach) + 1;
    double total = 0;
    for (int64_t tap = 0; tap < width; ++tap) {
      const double at = first + static_cast<double>(tap);
      const double distance = std::fabs(at - source) * narrowing;
      double weight = cubic ? cubic_weight(distance, mode.cubic_coefficient) : std::max(1 - distance, 0.0);
      if (mode.exclude_outside && (at < 0 || at > last)) weight = 0;
      indices[index * width + tap] = static_cast<int64_t>(std::clamp(at, 0.0, last));
      total += weights[index * width + tap] = nearest ? 1 : weight;
    }
    for (int64_t tap = 0; tap < width && total != 0; ++tap) weights[index * width + tap] /= total;
  }
}

double cubic_weight(double distance, double coefficient) {
  const double x = std::fabs(distance);
  if (x <= 1) return ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1;
  return x < 2 ? coefficient * (((x - 5) * x + 8) * x - 4) : 0;
}

}  // namespace onnxray::ops
