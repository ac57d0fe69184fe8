// The normalizations that need no running moments. Each kernel reads all of its input before it writes.

#include "onnxray/opkit/normalization.h"

#include <algorithm>
#include <cmath>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/convolution.h"

namespace onnxray::ops::nn {
namespace {

size_t axis_of(const NodeContext& node, size_t rank) { return node.axis(node.attribute<int64_t>("axis"), rank); }

void infer_layer_normalization(ShapeContext& node) {
  const bool has_moments = node.output_count() > 1;
  for (size_t output = 1; output < node.output_count(); ++output)
    node.set_type(output, element_type_from_number(node.attribute<int64_t>("stash_type")));
  Shape shape = node.input(0).shape();
  const size_t axis = axis_of(node, shape.size());
  for (size_t input = 1; input < node.input_count(); ++input) {
    if (node.has_input(input) && node.input(input).has_rank())
      node.require_broadcastable(node.input(input).shape(), shape, input == 1 ? "the scale" : "the bias");
  }
  node.set_shape(0, shape);
  if (!has_moments) return;
  std::fill(shape.begin() + axis, shape.end(), 1);
  for (size_t output = 1; output < node.output_count(); ++output) node.set_shape(output, shape);
}

void normalize_last_axes(KernelContext& node, decltype(normalize_layers) normalize) {
  const Sizes& shape = node.input(0).shape();
  const double epsilon = node.attribute<float>("epsilon");
  auto x = node.input(0).to_vector<double>();
  if (x.empty() && !node.has_output(1) && !node.has_output(2)) return store(node, 0, x);
  const Moments moments = normalize(x, shape, axis_of(node, shape.size()), epsilon);
  scale_and_shift(x, shape, node.input(1), optional_tensor(node, 2));
  store(node, 0, x);
  store(node, 1, moments.mean);
  store(node, 2, moments.inverse_deviation(epsilon));
}

void infer_instance_normalization(ShapeContext& node) {
  const Shape x = node.input(0).with_min_rank(2).shape();
  for (const size_t input : {1, 2}) require_per_channel(node, input, x[1]);
  node.set_shape(0, x);
}

void infer_group_normalization(ShapeContext& node) {
  const int64_t groups = positive_attribute(node, "num_groups");
  const Shape x = node.input(0).with_min_rank(2).shape();
  node.require(divisible(x[1], groups), "num_groups must divide the channels");
  for (const size_t input : {1, 2}) require_per_channel(node, input, node.opset() < 21 ? groups : x[1]);
  node.set_shape(0, x);
}

/// Instances are groups of one channel. The scale and the bias have an element for each channel or each group.
void normalize_channels(KernelContext& node, int64_t groups) {
  const Sizes& shape = node.input(0).shape();
  auto x = node.input(0).to_vector<double>();
  if (x.empty()) return store(node, 0, x);
  normalize_groups(x, shape, groups, node.attribute<float>("epsilon"));
  const int64_t scales = node.input(1).size();
  scale_and_shift_along(x, {shape[0], scales, std::ssize(x) / shape[0] / scales}, 1, node.input(1), &node.input(2));
  store(node, 0, x);
}

/// For each element, the sum of `term` over the elements that differ from it only on `axes`.
std::vector<double> sums_over(const std::vector<double>& x, const Sizes& shape, const std::vector<size_t>& axes,
                              double (*term)(double)) {
  Sizes kept = shape;
  for (const size_t axis : axes) kept[axis] = 1;
  const Sizes sets = strided_offsets(shape, broadcast_strides(kept, shape.size()));
  std::vector<double> sums(x.size());
  for (size_t at = 0; at < x.size(); ++at) sums[sets[at]] += term(x[at]);
  std::vector<double> spread(x.size());
  for (size_t at = 0; at < x.size(); ++at) spread[at] = sums[sets[at]];
  return spread;
}

double squared(double x) { return x * x; }
double magnitude(double x) { return std::fabs(x); }

void infer_lp_normalization(ShapeContext& node) {
  if (positive_attribute(node, "p") > 2) node.fail("p must be 1 or 2");
  axis_of(node, node.input(0).rank());
  node.set_shape(0, node.input(0).shape());
}

void run_lp_normalization(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const bool euclidean = node.attribute<int64_t>("p") == 2;
  auto x = node.input(0).to_vector<double>();
  const auto sums = sums_over(x, shape, {axis_of(node, shape.size())}, euclidean ? squared : magnitude);
  for (size_t at = 0; at < x.size(); ++at) {
    if (sums[at] != 0) x[at] /= euclidean ? std::sqrt(sums[at]) : sums[at];
  }
  store(node, 0, x);
}

std::vector<size_t> averaged_axes(const NodeContext& node, size_t rank) {
  std::vector<size_t> axes = node.axes(node.attribute<Sizes>("axes"), rank);
  if (!axes.empty()) return axes;
  while (axes.size() < rank) axes.push_back(axes.size());
  return axes;
}

void infer_mean_variance_normalization(ShapeContext& node) {
  averaged_axes(node, node.input(0).rank());
  node.set_shape(0, node.input(0).shape());
}

void run_mean_variance_normalization(KernelContext& node) {
  const double epsilon = node.attribute<float>("epsilon", 1e-9F);
  const Sizes& shape = node.input(0).shape();
  const std::vector<size_t> axes = averaged_axes(node, shape.size());
  double count = 1;
  for (const size_t axis : axes) count *= static_cast<double>(shape[axis]);
  auto x = node.input(0).to_vector<double>();
  const auto sums = sums_over(x, shape, axes, [](double element) { return element; });
  for (size_t at = 0; at < x.size(); ++at) x[at] -= sums[at] / count;
  const auto squares = sums_over(x, shape, axes, squared);
  for (size_t at = 0; at < x.size(); ++at) x[at] /= std::sqrt(squares[at] / count) + epsilon;
  store(node, 0, x);
}

void infer_lrn(ShapeContext& node) {
  const int64_t size = positive_attribute(node, "size");
  const Shape& x = node.input(0).with_min_rank(2).shape();
  node.set_shape(0, x);
  limit_work(node, {x, {size}});
}

void run_lrn(KernelContext& node) {
  const auto size = node.attribute<int64_t>("size");
  const double factor = node.attribute<float>("alpha") / static_cast<double>(size);
  const double beta = node.attribute<float>("beta");
  const double bias = node.attribute<float>("bias");
  const auto x = node.input(0).to_vector<double>();
  const AxisSplit split(node.input(0).shape(), 1);
  std::vector<double> y(x.size());
  for (int64_t at = 0; at < std::ssize(x); ++at) {
    const int64_t channel = at / split.inner % split.length;
    const int64_t last = std::min(size / 2, split.length - 1 - channel);
    double sum = 0;
    for (int64_t step = -std::min((size - 1) / 2, channel); step <= last; ++step)
      sum += squared(x[at + step * split.inner]);
    y[at] = x[at] / std::pow(bias + factor * sum, beta);
  }
  store(node, 0, y);
}

OperatorBuilder define_normalization(Registry& registry, std::string_view name, OpsetRange opsets) {
  return define(registry, name, opsets).attribute("epsilon", 1e-5F).may_overwrite({0});
}

}  // namespace

void register_normalizations(Registry& registry) {
  define_normalization(registry, "LayerNormalization", {})  // ONNX Runtime writes it under opsets before 17 too
      .inputs(2, 3)
      .outputs(1, 3)
      .attribute("axis", -1)
      .attribute("stash_type", 1)
      .shape(infer_layer_normalization)
      .kernel([](KernelContext& node) { normalize_last_axes(node, normalize_layers); });
  define_normalization(registry, "RMSNormalization", {23})
      .inputs(2)
      .typed_like(1)
      .attribute("axis", -1)
      .attribute("stash_type", 1)
      .shape(infer_layer_normalization)
      .kernel([](KernelContext& node) { normalize_last_axes(node, normalize_rms); });
  define_normalization(registry, "InstanceNormalization", {})
      .inputs(3)
      .attributes({"consumed_inputs"})
      .shape(infer_instance_normalization)
      .kernel([](KernelContext& node) { normalize_channels(node, node.input(0).shape()[1]); });
  define_normalization(registry, "GroupNormalization", {18})
      .inputs(3)
      .attribute("stash_type", 1)
      .attributes({"num_groups"})
      .shape(infer_group_normalization)
      .kernel([](KernelContext& node) { normalize_channels(node, node.attribute<int64_t>("num_groups")); });
  define(registry, "LpNormalization")
      .inputs(1)
      .attribute("axis", -1)
      .attribute("p", 2)
      .may_overwrite({0})
      .shape(infer_lp_normalization)
      .kernel(run_lp_normalization);
  const auto mean_variance_normalization = [&](OpsetRange opsets) {
    return define(registry, "MeanVarianceNormalization", opsets)
        .inputs(1)
        .attribute("axes", Sizes{0, 2, 3})
        .may_overwrite({0})
        .shape(infer_mean_variance_normalization)
        .kernel(run_mean_variance_normalization);
  };
  mean_variance_normalization({9, 28});
  mean_variance_normalization({29}).attribute("epsilon", 1e-9F);
  define(registry, "LRN")
      .inputs(1)
      .attribute("alpha", 1e-4F)
      .attribute("beta", 0.75F)
      .attribute("bias", 1.0F)
      .attributes({"size"})
      .shape(infer_lrn)
      .kernel(run_lrn);
}

}  // namespace onnxray::ops::nn
