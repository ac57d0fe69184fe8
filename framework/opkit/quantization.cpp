#include "onnxray/opkit/quantization.h"

#include <cmath>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

double saturate_between(double number, double lowest, double largest) {
  return number >= lowest ? (number < largest ? number : largest) : lowest;
}

void require_blocked_parameter(ShapeContext& node, const Shape& own, Shape shape, Granularity granularity) {
  Dim& blocks = shape[node.axis(granularity.axis, shape.size())];
  blocks = ceil_div(blocks, granularity.block_size);
  node.require_equal(own, shape, "the shape of the scale or zero point and the input's shape in blocks");
}

std::vector<double> spread_zero_point(const Tensor* zero_point, const Tensor& tensor, Granularity granularity) {
  if (zero_point == nullptr) return std::vector<double>(tensor.size());
  return spread_parameter(*zero_point, tensor.shape(), granularity);
}

}  // namespace

void require_quantization_parameter(ShapeContext& node, size_t parameter, const Shape& shape, Granularity granularity) {
  if (granularity.block_size < 0) node.fail("block_size must not be negative");
  if (!node.has_input(parameter) || !node.input(parameter).has_rank()) return;
  const Shape& own = node.input(parameter).shape();
  const Condition single = eq(product(own), 1);
  if (single.is_true()) return;
  if (granularity.block_size > 0) {
    if (node.facts().decide(single) == Truth::No) require_blocked_parameter(node, own, shape, granularity);
    return;
  }
  const int64_t rank = std::ssize(shape);
  const int64_t axis = rank == 1 ? 0 : granularity.axis;
  if (own.size() > 1 || axis < -rank || axis >= rank) {
    node.require(single, "a scale or zero point must have one element, or be a vector along an axis of the input");
    return;
  }
  node.require(single || eq(own[0], shape[node.axis(axis, rank)]),
               "a scale or zero point must have one element, or one for each index on the axis");
}

void require_zero_point_types(const ShapeContext& node, std::initializer_list<std::pair<size_t, size_t>> pairs) {
  for (const auto& [tensor, zero_point] : pairs) node.require_same_type({tensor, zero_point});
}

void require_per_tensor(ShapeContext& node, const std::vector<size_t>& parameters) {
  for (const size_t parameter : parameters) {
    if (!node.has_input(parameter) || !node.input(parameter).has_rank()) continue;
    node.require(eq(node.input(parameter).element_count(), 1), "a scale or zero point must have one element");
  }
}

std::vector<double> spread_parameter(const Tensor& parameter, const Sizes& shape, Granularity granularity) {
  const std::vector<double> own = parameter.to_vector<double>();
  std::vector<double> spread(buffer_length(element_count(shape)), own.empty() ? 0 : own[0]);
  if (own.size() == 1 || spread.empty()) return spread;
  const int64_t rank = std::ssize(shape);
  const size_t axis = (granularity.axis % rank + rank) % rank;
  const AxisSplit split(shape, axis);
  const int64_t block = granularity.block_size;
  const int64_t blocks = block > 0 ? parameter.shape()[axis] : 0;
  size_t next = 0;
  for (int64_t before = 0; before < split.outer; ++before) {
    for (int64_t along = 0; along < split.length; ++along) {
      for (int64_t after = 0; after < split.inner; ++after) {
        spread[next++] = own[block > 0 ? (before * blocks + along / block) * split.inner + after : along];
      }
    }
  }
  return spread;
}

std::vector<double> dequantize(const Tensor& x, const Tensor& scale, const Tensor* zero_point,
                               Granularity granularity) {
  std::vector<double> values = x.to_vector<double>();
  const std::vector<double> scales = spread_parameter(scale, x.shape(), granularity);
  const std::vector<double> zeros = spread_zero_point(zero_point, x, granularity);
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(values[index] - zeros[index]) * static_cast<float>(scales[index]);
  }
  return values;
}

void quantize(std::vector<double> values, const Tensor& scale, const Tensor* zero_point, Tensor target,
              const QuantizeMode& mode) {
  const std::vector<double> scales = spread_parameter(scale, target.shape(), mode.granularity);
  const std::vector<double> zeros = spread_zero_point(zero_point, target, mode.granularity);
  const bool integral = is_integer(target.element_type());
  const double lowest = lowest_of(target.element_type());
  const double largest = largest_of(target.element_type());
  const auto narrow = [&](double number) { return round_to(mode.precision, number); };
  for (size_t index = 0; index < values.size(); ++index) {
    const double steps = narrow(narrow(values[index]) / narrow(scales[index]));
    values[index] =
        integral ? saturate_between(std::rint(steps) + zeros[index], lowest, largest) : steps + zeros[index];
  }
  target.assign(values, mode.overflow);
}

DynamicQuantization::DynamicQuantization(const std::vector<double>& values) {
  float low = 0;
  float high = 0;
  for (const double value : values) {
    low = std::fmin(low, static_cast<float>(value));
    high = std::fmax(high, static_cast<float>(value));
  }
  const float step = low == high ? 1 : (high - low) / 255;
  scale = Tensor::of<float>({}, {step});
  zero_point = Tensor::of<uint8_t>({}, {static_cast<uint8_t>(std::rint(saturate_between(-low / step, 0, 255)))});
}

}  // namespace onnxray::ops
