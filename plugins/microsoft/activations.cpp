// The Gelu family, and the other operators that add a bias on the way.

#include "onnxray/opkit/activations.h"

#include "families.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/normalization.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_biased(ShapeContext& node) {
  node.require_same_type({0, 1});
  keep_shape(node);
  if (node.has_input(1)) require_fit(node, 1, {node.input(0)[-1]}, "the bias");
}

std::vector<double> biased_input(const KernelContext& node) {
  auto values = node.input(0).to_vector<double>();
  add_repeated(values, node, 1);
  return values;
}

Kernel biased_activation(double (*function)(double)) {
  return [function](KernelContext& node) {
    auto values = biased_input(node);
    for (double& value : values) value = function(value);
    node.output(0).assign(values);
  };
}

void infer_bias_split_gelu(ShapeContext& node) {
  node.require_same_type({0, 1});
  Shape shape = node.input(0).with_rank(3).shape();
  require_fit(node, 1, {shape[2]}, "the bias");
  node.require(divisible(shape[2], 2), "the last axis must split into halves");
  shape[2] = floor_div(shape[2], 2);
  node.set_shape(0, shape);
}

void run_bias_split_gelu(KernelContext& node) {
  const auto both = biased_input(node);
  Tensor output = node.output(0);
  const int64_t half = output.shape()[2];
  std::vector<double> values(output.size());
  for (int64_t at = 0; at < output.size(); ++at) {
    const int64_t left = at + at / half * half;
    values[at] = both[left] * gelu(both[left + half]);
  }
  output.assign(values);
}

void infer_bias_add(ShapeContext& node) {
  node.require_same_type({0, 2});
  infer_biased(node);
  require_fit(node, 2, node.input(0).shape(), "skip");
}

void run_bias_add(KernelContext& node) {
  auto values = biased_input(node);
  add_repeated(values, node, 2);
  node.output(0).assign(values);
}

void infer_bias_softmax(ShapeContext& node) {
  node.require_same_type({0, 1});
  keep_shape(node);
  const Shape& shape = node.input(0).shape();
  static_cast<void>(node.axis(node.attribute<int64_t>("axis"), shape.size()));
  if (node.input(1).has_rank()) node.require_broadcastable(node.input(1).shape(), shape, "the bias");
}

void run_bias_softmax(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  auto values = node.input(0).to_vector<double>();
  const auto bias = broadcast_to(node.input(1), shape).to_vector<double>();
  for (size_t at = 0; at < values.size(); ++at) values[at] += bias[at];
  softmax_along(values, {count_of(shape, 0, axis), count_of(shape, axis, shape.size())}, 1);
  node.output(0).assign(values);
}

}  // namespace

void register_activations(Registry& registry) {
  const auto in_place = [&](std::string_view name) { return define(registry, name).may_overwrite({0}); };
  in_place("Gelu").inputs(1).shape(keep_shape).kernel(biased_activation(gelu));
  in_place("BiasGelu").inputs(2).shape(infer_biased).kernel(biased_activation(gelu));
  in_place("FastGelu").inputs(1, 2).shape(infer_biased).kernel(biased_activation(gelu_tanh));
  FusedActivation::named("QuickGelu")
      ->declare(in_place("QuickGelu"))
      .inputs(1)
      .shape(keep_shape)
      .kernel(run_activation);
  in_place("BiasSoftmax")
      .inputs(2)
      .attribute("axis", 1)
      .attributes({"is_inner_broadcast"})
      .shape(infer_bias_softmax)
      .kernel(run_bias_softmax);
  define(registry, "BiasAdd").inputs(3).may_overwrite({0, 2}).shape(infer_bias_add).kernel(run_bias_add);
  define(registry, "BiasSplitGelu").inputs(2).shape(infer_bias_split_gelu).kernel(run_bias_split_gelu);
}

}  // namespace onnxray::ops::microsoft
