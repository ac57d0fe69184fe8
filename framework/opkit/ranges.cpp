#include "onnxray/opkit/ranges.h"

#include <cmath>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

constexpr ValueRange any_size{0, ValueRange::unbounded};

double product_of_ends(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

ValueRange between_corners(const ValueRange& a, const ValueRange& b, double (*combine)(double, double)) {
  const auto [low, high] =
      std::minmax({combine(a.low, b.low), combine(a.low, b.high), combine(a.high, b.low), combine(a.high, b.high)});
  return {low, high};
}

/// The sizes from `axis` on; empty if they are not known.
std::span<const Dim> known_sizes_from(const RangeContext& node, size_t input, int64_t axis) {
  const std::optional<Shape>& shape = node.input_type(input).shape;
  if (!shape || axis < -std::ssize(*shape) || axis >= std::ssize(*shape)) return {};
  return std::span(*shape).subspan(node.axis(axis, shape->size()));
}

/// For each index on `axis`, the sum of the negative elements and that of the positive ones.
std::vector<ValueRange> signed_sums(const Tensor& weights, size_t axis) {
  constexpr int64_t piece = int64_t{1} << 16;
  const AxisSplit split(weights.shape(), axis);
  std::vector<ValueRange> sums(buffer_length(split.length), exactly(0));
  int64_t along = 0;
  int64_t after = 0;
  for (int64_t start = 0; start < weights.size(); start += piece) {
    const Tensor part = Tensor::borrow(weights.element_type(), {std::min(piece, weights.size() - start)},
                                       weights.bytes().data() + byte_size(weights.element_type(), start));
    for (const double weight : part.to_vector<double>()) {
      sums[along].low += weight < 0 ? weight : 0;
      sums[along].high += weight > 0 ? weight : 0;
      if (++after < split.inner) continue;
      after = 0;
      along = along + 1 < split.length ? along + 1 : 0;
    }
  }
  return sums;
}

}  // namespace

ValueRange operator-(const ValueRange& x) { return {-x.high, -x.low}; }
ValueRange operator-(const ValueRange& a, const ValueRange& b) { return a + -b; }
ValueRange operator*(const ValueRange& a, const ValueRange& b) { return between_corners(a, b, product_of_ends); }

ValueRange operator+(const ValueRange& a, const ValueRange& b) {
  return {std::fmax(a.low + b.low, -ValueRange::unbounded), std::fmin(a.high + b.high, ValueRange::unbounded)};
}

// A divisor of 0 may be -0 as well, so even a range that only ends there allows both infinities.
ValueRange operator/(const ValueRange& a, const ValueRange& b) {
  if (b.contains(0)) return {};
  return between_corners(a, b, [](double x, double y) { return std::isinf(y) ? 0 : x / y; });
}

ValueRange absolute(const ValueRange& x) { return {std::max({x.low, -x.high, 0.0}), x.magnitude()}; }
ValueRange square(const ValueRange& x) { return absolute(x) * absolute(x); }
ValueRange root(const ValueRange& x) { return {std::sqrt(std::max(x.low, 0.0)), std::sqrt(std::max(x.high, 0.0))}; }
ValueRange lesser_of(const ValueRange& a, const ValueRange& b) {
  return {std::min(a.low, b.low), std::min(a.high, b.high)};
}
ValueRange greater_of(const ValueRange& a, const ValueRange& b) { return -lesser_of(-a, -b); }

void bound_by(Registry& registry, std::string_view domain, std::initializer_list<std::string_view> names,
              const RangeRule& rule) {
  for (const std::string_view name : names) registry.attach<Ranges>(domain, name, rule);
}

ValueRange axis_size(const RangeContext& node, size_t input, int64_t axis) {
  const std::span<const Dim> sizes = known_sizes_from(node, input, axis);
  return sizes.empty() ? any_size : node.size_range(sizes[0]);
}

ValueRange sizes_from(const RangeContext& node, size_t input, int64_t axis) {
  const std::span<const Dim> sizes = known_sizes_from(node, input, axis);
  return sizes.empty() ? any_size : node.size_range(product(sizes));
}

double carried_line_sum(const RangeContext& node, size_t input) {
  if (node.input(input).magnitude() == 0) return 0;
  const std::optional<Shape>& own = node.input_type(input).shape;
  const std::optional<Shape>& result = node.output_type(0).shape;
  const bool same = own && result && !own->empty() && !result->empty() && own->back() == result->back();
  return same ? node.input(input).line_sum : ValueRange::unbounded;
}

ValueRange weighted_sum(const RangeContext& node, const ValueRange& x, size_t weights, int64_t kept_axis,
                        const ValueRange& count) {
  const Tensor* tensor = node.constant(weights);
  if (tensor == nullptr || tensor->rank() < 2 || tensor->size() == 0) return count * (x * node.input(weights));
  ValueRange all{ValueRange::unbounded, -ValueRange::unbounded};
  for (const ValueRange& sums : signed_sums(*tensor, node.axis(kept_axis, tensor->rank())))
    all = hull(all, x * exactly(sums.low) + x * exactly(sums.high));
  return all;
}

ValueRange product_range(const RangeContext& node, bool transposed_a, bool transposed_b) {
  const ValueRange a = node.input(0);
  const ValueRange b = node.input(1);
  const ValueRange depth = axis_size(node, 0, transposed_a ? -2 : -1);
  const auto is_fixed_matrix = [&](size_t input) {
    return node.constant(input) != nullptr && node.constant(input)->rank() == 2;
  };
  ValueRange sums = is_fixed_matrix(1)   ? weighted_sum(node, a, 1, transposed_b ? 0 : 1, depth)
                    : is_fixed_matrix(0) ? weighted_sum(node, b, 0, transposed_a ? 1 : 0, depth)
                                         : depth * (a * b);
  if (transposed_a) return sums;
  const ValueRange by_rows = ValueRange{a.low < 0 ? -a.line_sum : 0, a.line_sum} * b;
  return {std::max(sums.low, by_rows.low), std::min(sums.high, by_rows.high)};
}

ValueRange convolution_range(const RangeContext& node) {
  const Sizes pads = node.attribute<Sizes>("pads", {});
  const bool padded = std::ranges::any_of(pads, [](int64_t pad) { return pad != 0; }) ||
                      node.attribute<std::string>("auto_pad", "NOTSET").starts_with("SAME");
  const ValueRange x = padded ? with_zero(node.input(0)) : node.input(0);
  return weighted_sum(node, x, 1, 0, sizes_from(node, 1, 1)) + node.input(2);
}

// The squares of the results add up to at most `count`.
ValueRange normalized_range(const ValueRange& x, const ValueRange& count, double epsilon, bool centered) {
  if (!(epsilon >= 0)) return {};
  const double largest = centered ? x.high - x.low : x.magnitude();
  return up_to(std::fmin(std::sqrt(count.high), largest / std::sqrt(epsilon)));
}

void bound_layer_normalization(RangeContext& node, bool centered) {
  const ValueRange count = sizes_from(node, 0, node.attribute<int64_t>("axis"));
  const double epsilon = node.attribute<float>("epsilon");
  const ValueRange x = node.input(0);
  node.set_output(0, normalized_range(x, count, epsilon, centered) * node.input(1) + node.input(2));
  if (centered) node.set_output(1, {x.low, x.high});
  node.set_output(centered ? 2 : 1, {0, 1 / std::sqrt(epsilon)});
}

ValueRange gated_range(const ValueRange& x, double lowest) {
  return {std::clamp(x.low, lowest, 0.0), std::max(x.high, 0.0)};
}

}  // namespace onnxray::ops
