// Bounds for reductions and matrix products.

#include <cmath>
#include <map>
#include <numbers>

#include "onnx/ranges/groups.h"
#include "onnxray/opkit/equation.h"

namespace onnxray::ops {
namespace {

/// How many elements a reduction folds into one.
ValueRange reduced_count(const RangeContext& node) {
  const std::optional<Shape>& shape = node.input_type(0).shape;
  if (!shape) return {0, ValueRange::unbounded};
  if (node.has_input(1) && node.constant(1) == nullptr) {
    ValueRange count{0, 1};
    for (const Dim& size : *shape) count = count * hull(node.size_range(size), exactly(1));
    return count;
  }
  const Sizes axes = node.has_input(1) ? node.constant(1)->to_vector<int64_t>() : node.attribute<Sizes>("axes", {});
  Shape sizes =
      axes.empty() && node.attribute<int64_t>("noop_with_empty_axes", 0) == 0 ? *shape : Shape(shape->size(), 1);
  for (const int64_t axis : axes) sizes[node.axis(axis, sizes.size())] = (*shape)[node.axis(axis, sizes.size())];
  return node.size_range(product(sizes));
}

ValueRange logarithm(const ValueRange& x) { return {std::log(std::max(x.low, 0.0)), std::log(x.high)}; }

ValueRange repeated_product(ValueRange x, ValueRange count) {
  const double high = std::pow(x.magnitude(), x.magnitude() > 1 ? count.high : count.low);
  return {x.low < 0 ? -high : std::pow(x.low, x.low > 1 ? count.low : count.high), high};
}

/// `x`, and what a reduction of no elements gives if that can happen.
ValueRange or_if_empty(const ValueRange& x, const ValueRange& count, double result) {
  return hull(x, count.low > 0 ? x : exactly(result));
}

RangeRule reduced_by(ValueRange (*formula)(ValueRange x, ValueRange count)) {
  return [formula](RangeContext& node) { node.set_output(0, formula(node.input(0), reduced_count(node))); };
}

/// How many elements a running sum or product has taken in.
ValueRange running_count(const RangeContext& node) {
  const Tensor* axis = node.constant(1);
  return {0, (axis != nullptr ? axis_size(node, 0, axis->item<int64_t>()) : sizes_from(node, 0, 0)).high};
}

ValueRange softmax_count(const RangeContext& node) {
  const int64_t axis = node.attribute<int64_t>("axis");
  return node.opset() < 13 ? sizes_from(node, 0, axis) : axis_size(node, 0, axis);
}

void bound_softmax(RangeContext& node) {
  const int64_t axis = node.attribute<int64_t>("axis");
  const std::optional<Shape>& shape = node.input_type(0).shape;
  const bool on_last_axis = axis == -1 || (shape && axis == std::ssize(*shape) - 1);
  node.set_output(0, {0, 1, on_last_axis ? 1 : ValueRange::unbounded});
}

void bound_log_softmax(RangeContext& node) {
  node.set_output(0, {node.input(0).low - node.input(0).high - std::log(std::max(softmax_count(node).high, 1.0)), 0});
}

void bound_gemm(RangeContext& node) {
  const std::optional<Shape>& a = node.input_type(0).shape;
  const bool is_vector = a && a->size() == 1;
  const ValueRange sums = product_range(node, node.flag("transA") && !is_vector, node.flag("transB"));
  node.set_output(
      0, sums * exactly(node.attribute<float>("alpha")) + node.input(2) * exactly(node.attribute<float>("beta")));
}

/// How many products Einsum adds for each element. A letter counts with its largest size, as another may broadcast.
ValueRange einsum_count(const RangeContext& node) {
  // Where the rank is unknown, an ellipsis stands for one axis of any size.
  const Equation equation(node, [&](size_t input, const EinsumTerm& term) {
    const std::optional<Shape>& shape = node.input_type(input).shape;
    return shape ? std::max(shape->size(), term.letters.size()) : term.letters.size() + (term.has_ellipsis() ? 1 : 0);
  });
  std::map<int, double> sizes;
  for (size_t input = 0; input < equation.inputs.size(); ++input) {
    for (int64_t axis = 0; axis < std::ssize(equation.inputs[input]); ++axis) {
      const int label = equation.inputs[input][axis];
      if (!has_label(equation.output, label)) sizes[label] = std::max(sizes[label], axis_size(node, input, axis).high);
    }
  }
  ValueRange count{0, 1};
  for (const auto& [label, size] : sizes) count = count * exactly(size);
  return count;
}

void bound_einsum(RangeContext& node) {
  ValueRange all = einsum_count(node);
  for (size_t index = 0; index < node.input_count(); ++index) all = all * node.input(index);
  node.set_output(0, all);
}

// Hadamard's bound: the product of the rows' lengths.
void bound_det(RangeContext& node) {
  const ValueRange size = axis_size(node, 0, -1);
  node.set_output(0, repeated_product(up_to(std::sqrt(size.high) * node.input(0).magnitude()), size));
}

// Each part of a result is at most the sum of the magnitudes of all parts of the signal. An inverse may count those of
// half a spectrum twice, but then divides by the length.
void bound_dft(RangeContext& node) {
  node.set_output(0, sizes_from(node, 0, 0) * up_to(2 * node.input(0).magnitude()));
}

void bound_stft(RangeContext& node) {
  const ValueRange length = node.has_input(2)   ? axis_size(node, 2, 0)
                            : node.has_input(3) ? node.input(3)
                                                : axis_size(node, 0, 1);
  const ValueRange terms = node.has_input(2) ? node.input(0) * node.input(2) : node.input(0);
  node.set_output(0, length * up_to(std::numbers::sqrt2 * terms.magnitude()));
}

ValueRange centered_products(const RangeContext& node) {
  return (node.input(0) - node.input(2)) * (node.input(1) - node.input(3));
}

}  // namespace

void bound_sums(Registry& registry) {
  using R = ValueRange;
  const auto bound = [&](std::initializer_list<std::string_view> names, const RangeRule& rule) {
    bound_by(registry, "", names, rule);
  };
  bound({"ReduceSum"}, reduced_by([](R x, R count) { return count * x; }));
  bound({"ReduceL1"}, reduced_by([](R x, R count) { return count * absolute(x); }));
  bound({"ReduceL2"}, reduced_by([](R x, R count) { return root(count * square(x)); }));
  bound({"ReduceSumSquare"}, reduced_by([](R x, R count) { return count * square(x); }));
  bound({"ReduceLogSum"}, reduced_by([](R x, R count) { return logarithm(count * x); }));
  bound({"ReduceLogSumExp"}, reduced_by([](R x, R count) { return x + logarithm(count); }));
  bound({"ReduceMean"}, reduced_by([](R x, R count) { return or_if_empty(x, count, 0); }));
  bound({"ReduceMax"}, reduced_by([](R x, R count) { return or_if_empty(x, count, -R::unbounded); }));
  bound({"ReduceMin"}, reduced_by([](R x, R count) { return or_if_empty(x, count, R::unbounded); }));
  bound({"ReduceProd"}, reduced_by(repeated_product));
  bound({"CumSum"}, [](RangeContext& node) { node.set_output(0, running_count(node) * node.input(0)); });
  bound({"CumProd"},
        [](RangeContext& node) { node.set_output(0, repeated_product(node.input(0), running_count(node))); });
  bound({"LogCumSumExp"}, [](RangeContext& node) {
    const double count = axis_size(node, 0, node.attribute<int64_t>("axis")).high;
    node.set_output(0, node.input(0) + logarithm({1, std::max(count, 1.0)}));
  });
  bound({"Softmax", "Hardmax"}, bound_softmax);
  bound({"LogSoftmax"}, bound_log_softmax);
  bound({"MatMul"}, [](RangeContext& node) { node.set_output(0, product_range(node, false, false)); });
  bound({"Gemm"}, bound_gemm);
  bound({"GroupedMatMul"}, [](RangeContext& node) {
    node.set_output(0, axis_size(node, 0, 1) * (node.input(0) * node.input(1)) + node.input(3));
  });
  bound({"Einsum"}, bound_einsum);
  bound({"DFT"}, bound_dft);
  bound({"STFT"}, bound_stft);
  bound({"Det"}, bound_det);
  bound({"MatMulInteger"},
        [](RangeContext& node) { node.set_output(0, axis_size(node, 0, -1) * centered_products(node)); });
  bound({"ConvInteger"},
        [](RangeContext& node) { node.set_output(0, with_zero(sizes_from(node, 1, 1) * centered_products(node))); });
}

}  // namespace onnxray::ops
