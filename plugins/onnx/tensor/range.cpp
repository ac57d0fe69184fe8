// Range. Only that of com.microsoft may omit delta, which is then 1.

#include <algorithm>
#include <bit>
#include <cmath>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/rules.h"

namespace onnxray::ops::tensors {
namespace {

void infer_integer_range(ShapeContext& node) {
  const Dim start = node.input(0).integer();
  const Dim delta = node.has_input(2) ? node.input(2).integer() : 1;
  node.require(ne(delta, 0), "delta must not be 0");
  const Dim steps = ceil_div(node.input(1).integer() - start, delta);
  if (steps.is_unknown()) return node.set_shape(0, {node.data_dependent()});
  const Dim count = node.facts().simplify(greatest(node, steps, 0));
  node.set_shape(0, {count});

  Inferred& y = node.output(0);
  y.occurring = {start, start + (steps - 1) * delta};
  y.has_ends = true;
  if (!count.is_integer() || count.integer() > Inferred::max_elements) return;
  for (int64_t i = 0; i < count.integer(); ++i) y.elements.push_back({start + i * delta});
}

/// The type in which a Range of floats computes.
ElementType working_type(const NodeContext& node, ElementType type) {
  if (bit_width(type) >= 32) return type;
  const ElementType stash = element_type_from_number(node.attribute<int64_t>("stash_type", 1));
  if (!is_floating(stash)) node.fail("stash_type must be a floating-point type");
  return stash;
}

/// The difference is rounded to the working type and divided as a double, as in onnx and ONNX Runtime.
int64_t count_of_floats(const ShapeContext& node, ElementType type, double start, double limit, double delta) {
  if (delta == 0) node.fail("delta must not be 0");
  const double count = std::ceil(round_to(type, limit - start) / delta);
  if (!(count < 0x1p62)) node.fail("the range has no finite length");
  return static_cast<int64_t>(std::max(count, 0.0));
}

/// The count for symbolic floats. It is unknown unless it is proved that no rounding can change it.
Dim count_of_fractions(ShapeContext& node, ElementType type) {
  const auto fraction = [&](size_t input) {
    const std::vector<Fraction> known = node.input(input).fractions().value_or(std::vector<Fraction>());
    return known.size() == 1 ? known[0] : Fraction();
  };
  const Fraction start = fraction(0);
  const Fraction limit = fraction(1);
  const Fraction delta = node.has_input(2) ? fraction(2) : Fraction{1};
  if (start.is_unknown() || limit.is_unknown() || delta.is_unknown() || start.rounded || delta.rounded) {
    return Dim::unknown();
  }
  node.require(ne(delta.numerator, 0), "delta must not be 0");
  if (start.numerator == 0 && delta.numerator == delta.denominator) return ceil_div(limit.numerator, limit.denominator);

  // A double holds the quotient of two 24-bit numbers closely enough to have its ceiling.
  const auto is_binary = [](const Dim& denominator) {
    return denominator.is_integer() && denominator.integer() <= (int64_t{1} << 34) &&
           std::has_single_bit(static_cast<uint64_t>(denominator.integer()));
  };
  if (limit.rounded || !is_binary(start.denominator) || !is_binary(limit.denominator) ||
      !is_binary(delta.denominator)) {
    return Dim::unknown();
  }
  const Dim scale = max(start.denominator, limit.denominator);
  const Dim distance =
      limit.numerator * floor_div(scale, limit.denominator) - start.numerator * floor_div(scale, start.denominator);
  const int64_t exact = int64_t{1} << std::min(significand_bits(type), 24);
  if (!node.assume_within(delta.numerator, {-exact, exact}) || !node.assume_within(distance, {-exact, exact})) {
    return Dim::unknown();
  }
  return ceil_div(distance * delta.denominator, scale * delta.numerator);
}

void infer_range(ShapeContext& node) {
  const ElementType type = node.require_same_type({0, 1, 2});
  node.set_type(0, type);
  if (is_integer(type)) return infer_integer_range(node);
  if (!is_floating(type)) return node.set_shape(0, {node.data_dependent()});
  const Tensor* start = node.input(0).content();
  const Tensor* limit = node.input(1).content();
  const Tensor one = Tensor::of<double>({}, {1});
  const Tensor* delta = node.has_input(2) ? node.input(2).content() : &one;
  const ElementType working = working_type(node, type);
  if (start != nullptr && limit != nullptr && delta != nullptr) {
    return node.set_shape(
        0, {count_of_floats(node, working, start->item<double>(), limit->item<double>(), delta->item<double>())});
  }
  const Dim steps = count_of_fractions(node, working);
  node.set_shape(0, {steps.is_unknown() ? node.data_dependent() : greatest(node, steps, 0)});
}

template <class T> void fill_range(KernelContext& node) {
  Tensor y = node.output(0);
  const T start = node.input(0).item<T>();
  const T delta = node.has_input(2) ? node.input(2).item<T>() : 1;
  std::vector<T> numbers(y.size());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = start + static_cast<T>(i) * delta;
  y.assign(numbers);
}

void run_range(KernelContext& node) {
  is_floating(node.input(0).element_type()) ? fill_range<double>(node) : fill_range<int64_t>(node);
}

}  // namespace

void register_range(Registry& registry) {
  const auto range = [&](OpsetRange opsets) {
    return define(registry, "Range", opsets).inputs(3).size_inputs({0, 1, 2}).shape(infer_range).kernel(run_range);
  };
  range({11, 26});
  range({27}).attribute("stash_type", 1);
}

}  // namespace onnxray::ops::tensors
