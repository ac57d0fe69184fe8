#include "onnxray/opkit/resize.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "onnx/nn/parts.h"

namespace onnxray::ops::nn {
namespace {

/// Up to here, the product of a size and a scale's numerator loses too little in float32 to reach another integer.
constexpr Interval safe_in_float = {0, int64_t{1} << 22};
constexpr Interval whole_in_float = {0, int64_t{1} << 24};

/// `floor(size * scale)`. Runtimes multiply in float32, but onnx's inference, which they run too, multiplies exactly.
/// A size is claimed only where the two agree.
Dim scaled_size(ShapeContext& node, const Dim& size, double scale) {
  if (!(scale > 0 && scale < 0x1p62)) node.fail(fmt::format("a scale is {}; each must be positive and finite", scale));
  if (size.is_integer()) {
    const long double exact = std::floor(static_cast<long double>(size.integer()) * scale);
    if (exact > 0x1p62) node.fail(fmt::format("the scale {} gives a size that is too large", scale));
    const float rounded = std::floor(static_cast<float>(size.integer()) * static_cast<float>(scale));
    if (rounded == exact) return static_cast<int64_t>(exact);
    return node.disputed(
        static_cast<int64_t>(rounded), static_cast<int64_t>(std::max<long double>(rounded, exact)),
        fmt::format("{} times the scale {} is {} in ONNX Runtime, but {} by onnx's inference", size.integer(), scale,
                    static_cast<int64_t>(rounded), static_cast<int64_t>(exact)));
  }
  if (int exponent = 0; std::frexp(scale, &exponent) == 0.5 && exponent > -60)
    return scale < 1 ? floor_div(size, std::llround(1 / scale)) : size * std::llround(scale);
  // A float that is a simple fraction, or a little above one, gives the sizes of that fraction.
  for (int64_t denominator = 1; denominator <= 256 && scale < 0x1p22; ++denominator) {
    const double numerator = std::floor(scale * static_cast<double>(denominator));
    if (static_cast<float>(numerator / static_cast<double>(denominator)) != scale) continue;
    const Dim scaled = size * static_cast<int64_t>(numerator);
    const bool is_exact = numerator == scale * static_cast<double>(denominator);
    if (node.assume_within(scaled, is_exact ? whole_in_float : safe_in_float)) return floor_div(scaled, denominator);
    break;
  }
  return node.unknown_size(fmt::format(
      "a size times the scale {} depends on float rounding; give sizes instead of scales, or bind the size", scale));
}

Dim scaled_size(ShapeContext& node, const Dim& size, const Fraction& scale) {
  if (!scale.is_unknown() && !scale.rounded) {
    if (scale.numerator.is_integer() && scale.denominator.is_integer()) {
      return scaled_size(
          node, size,
          static_cast<double>(scale.numerator.integer()) / static_cast<double>(scale.denominator.integer()));
    }
    node.require(gt(scale.numerator, 0), "a scale must be positive");
    const Dim scaled = size * scale.numerator;
    if (node.assume_within(scaled, safe_in_float)) return floor_div(scaled, scale.denominator);
  }
  return node.unknown_size("the scale is not known exactly; give constant scales, or sizes");
}

/// Whether `size * scale` is sure to be whole.
bool scales_evenly(const Dim& size, double scale) {
  const double scaled = size.is_integer() ? static_cast<double>(size.integer()) * scale : scale;
  return scaled == std::floor(scaled);
}

Shape sizes_by_scales(ShapeContext& node, Shape sizes, const ResizeMode& mode) {
  std::optional<std::vector<double>> scales = scales_in_attributes(node);
  std::vector<Fraction> fractions;
  if (!scales) {
    const Operand given = node.input(resize_scales_input(node));
    node.require_equal(given.with_rank(1)[0], std::ssize(sizes), "the length of scales and the number of axes");
    if (given.content() != nullptr) {
      scales = given.content()->to_vector<double>();
    } else {
      fractions = given.fractions().value_or(fractions);
    }
  }
  fractions.resize(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const bool is_uneven = scales && !scales_evenly(sizes[i], scales->at(i));
    if (is_uneven) node.dispute("where a size times its scale is not whole, runtimes sample at other places");
    if (is_uneven && mode.coordinates == ResizeMode::Coordinates::AlignCorners)
      node.warn("where a size times its scale is not whole, ONNX Runtime aligns the corners otherwise");
    sizes[i] = scales ? scaled_size(node, sizes[i], scales->at(i)) : scaled_size(node, sizes[i], fractions[i]);
  }
  return sizes;
}

/// All of `sizes` times the smallest or largest of the scales that `wanted` asks for, with halves rounded up.
Shape sizes_in_proportion(ShapeContext& node, const Shape& sizes, const Shape& wanted, ResizeMode::Aspect aspect) {
  const auto scaled_like = [&](size_t axis, size_t guide) {
    if (axis == guide) return wanted[axis];
    if (!node.proves(ge(sizes[guide], 1))) return node.unknown_size("the aspect ratio is that of a size that may be 0");
    Dim size = floor_div(2 * wanted[guide] * sizes[axis] + sizes[guide], 2 * sizes[guide]);
    constexpr auto halves = "where keeping the aspect ratio gives a size ending in .5, ONNX Runtime may round it down";
    if (size.is_integer() && sizes[axis].is_integer() && sizes[guide].is_integer() && wanted[guide].is_integer()) {
      const float scale = static_cast<float>(wanted[guide].integer()) / static_cast<float>(sizes[guide].integer());
      const Dim rounded = std::llround(scale * static_cast<float>(sizes[axis].integer()));
      return rounded == size ? size : node.disputed(rounded, max(size, rounded), halves);
    }
    if (node.proves(ne(mod(2 * wanted[guide] * sizes[axis], 2 * sizes[guide]), sizes[guide]))) return size;
    node.warn(halves);
    return node.unknown_size(halves);
  };
  Shape result;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Dim size = wanted[axis];
    for (size_t guide = 0; guide < sizes.size(); ++guide) {
      if (sizes[guide] == 0) continue;
      const Dim other = scaled_like(axis, guide);
      size = aspect == ResizeMode::Aspect::NotLarger ? min(size, other) : max(size, other);
    }
    result.push_back(size);
  }
  return result;
}

/// The input that gives the output's shape; the other of scales and sizes is omitted or empty. Nothing if unknown.
std::optional<size_t> deciding_input(ShapeContext& node) {
  const size_t scales = resize_scales_input(node);
  const auto is_empty = [&](size_t input) {
    if (!node.has_input(input)) return Truth::Yes;
    return node.input(input).has_rank() ? node.facts().decide(eq(node.input(input).element_count(), 0))
                                        : Truth::Unknown;
  };
  const Truth no_scales = is_empty(scales);
  const Truth no_sizes = is_empty(resize_sizes_input);
  if (no_scales == no_sizes && no_scales != Truth::Unknown) node.fail("exactly one of scales and sizes must be given");
  if (no_sizes == Truth::Yes || no_scales == Truth::No) return scales;
  if (no_scales == Truth::Yes || no_sizes == Truth::No) return resize_sizes_input;
  return {};
}

void infer_resize(ShapeContext& node) {
  const ResizeMode mode(node);
  std::optional<size_t> decider;
  if (const auto scales = scales_in_attributes(node)) {
    node.input(0).with_rank(scales->size());
  } else if (decider = deciding_input(node); decider && !node.input(0).has_rank() && !node.has_attribute("axes")) {
    const Dim length = node.input(*decider).with_rank(1)[0];
    if (length.is_integer() && length.integer() <= Inferred::max_elements) node.input(0).with_rank(length.integer());
  }
  if (mode.filter == ResizeMode::Filter::Nearest || !is_floating(node.input(0).element_type()))
    node.dispute("runtimes round the places of samples, and integer results, in their own ways");
  Shape shape = node.input(0).shape();
  const std::vector<size_t> axes = resized_axes(node, shape.size());
  Shape sizes;
  for (const size_t axis : axes) sizes.push_back(shape[axis]);

  if (decider == resize_sizes_input) {
    const Shape wanted = sizes_in(node, resize_sizes_input, axes.size(), "sizes");
    sizes = mode.aspect == ResizeMode::Aspect::Stretch ? wanted : sizes_in_proportion(node, sizes, wanted, mode.aspect);
  } else if (decider || node.opset() < 9) {
    if (mode.coordinates == ResizeMode::Coordinates::Crop)
      node.warn(
          "roi does not count toward the output's size, as in onnx and ONNX Runtime; the specification's text counts "
          "it");
    sizes = sizes_by_scales(node, sizes, mode);
  } else {
    for (Dim& size : sizes) size = node.unknown_size("it is unknown which of scales and sizes is empty");
  }
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  node.set_shape(0, shape);
}

/// Resizes one axis of `x`. The nearest neighbour is copied in any type; other filters take and give doubles.
Tensor resize_along(const Tensor& x, size_t axis, const ResizeMode& mode, const ResizeAxis& geometry) {
  const ResizeTaps taps(mode, geometry);
  const AxisSplit split(x.shape(), axis);
  Sizes shape = x.shape();
  shape[axis] = geometry.output;
  Tensor y(x.element_type(), shape);
  for (int64_t row = 0; row < split.outer * geometry.output; ++row) {
    for (int64_t tap = 0; tap < taps.width; ++tap) {
      const int64_t entry = row % geometry.output * taps.width + tap;
      const int64_t source = split.offset(row / geometry.output, taps.indices[entry], 0);
      if (mode.filter == ResizeMode::Filter::Nearest) {
        y.copy_from(x, source, row * split.inner, split.inner);
      } else if (taps.weights[entry] != 0) {
        const double* from = &x.data<double>()[source];
        double* to = &y.mutable_data<double>()[row * split.inner];
        for (int64_t at = 0; at < split.inner; ++at) to[at] += taps.weights[entry] * from[at];
      }
    }
  }
  return y;
}

void extrapolate(Tensor& y, const ResizeMode& mode, const std::vector<ResizeAxis>& geometry) {
  Tensor filler(y.element_type(), {});
  if (mode.extrapolation_value != 0) filler.assign(std::vector{mode.extrapolation_value});
  for (size_t axis = 0; axis < geometry.size(); ++axis) {
    const ResizeTaps taps(mode, geometry[axis]);
    const AxisSplit split(y.shape(), axis);
    for (int64_t at = 0; at < y.size(); ++at) {
      if (taps.extrapolated[at / split.inner % split.length]) y.copy_from(filler, 0, at, 1);
    }
  }
}

void run_resize(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const ResizeMode mode(node);
  Tensor x = node.input(0);
  const auto geometry =
      resize_geometry(node, x.shape(), y.shape(), optional_tensor(node, resize_roi_input),
                      optional_tensor(node, resize_scales_input(node)), optional_tensor(node, resize_sizes_input));
  const bool copies = mode.filter == ResizeMode::Filter::Nearest;
  if (!copies) x = Tensor::of(x.shape(), x.to_vector<double>());
  // Axes that shrink go first, so that nothing on the way is larger than the input or the output.
  for (const bool shrinking : {true, false}) {
    for (size_t axis = geometry.size(); axis-- > 0;) {
      if (!geometry[axis].is_unchanged() && (geometry[axis].output < geometry[axis].input) == shrinking)
        x = resize_along(x, axis, mode, geometry[axis]);
    }
  }
  const ElementType type = y.element_type();
  if (copies) {
    y.copy_from(x, 0, 0, y.size());
  } else {
    auto elements = x.to_vector<double>();
    if (is_integer(type)) {
      for (double& element : elements) element = std::clamp(std::rint(element), lowest_of(type), largest_of(type));
    }
    y.assign(elements);
  }
  if (mode.coordinates == ResizeMode::Coordinates::Crop) extrapolate(y, mode, geometry);
}

OperatorBuilder define_resize(Registry& registry, std::string_view name, OpsetRange opsets) {
  return define(registry, name, opsets).attribute("mode", "nearest").shape(infer_resize).kernel(run_resize);
}

OperatorBuilder define_resize_with_sizes(Registry& registry, OpsetRange opsets) {
  return define_resize(registry, "Resize", opsets)
      .inputs(1, 4)
      .attribute("coordinate_transformation_mode", "half_pixel")
      .attribute("cubic_coeff_a", -0.75F)
      .attribute("exclude_outside", 0)
      .attribute("extrapolation_value", 0.0F)
      .attribute("nearest_mode", "round_prefer_floor")
      .size_inputs({resize_sizes_input});
}

}  // namespace

void register_resize(Registry& registry) {
  define_resize(registry, "Upsample", {0, 6}).inputs(1).attributes({"height_scale", "width_scale"});
  define_resize(registry, "Upsample", {7, 8}).inputs(1).attributes({"scales"});
  define_resize(registry, "Upsample", {9, 10}).inputs(2);
  define_resize(registry, "Resize", {10, 10}).inputs(2);
  define_resize_with_sizes(registry, {11, 17});
  define_resize_with_sizes(registry, {18})
      .attribute("antialias", 0)
      .attribute("keep_aspect_ratio_policy", "stretch")
      .attributes({"axes"});
}

}  // namespace onnxray::ops::nn
