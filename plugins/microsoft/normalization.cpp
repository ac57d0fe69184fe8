// Layer and group normalizations. ONNX Runtime puts one of them in the default domain.

#include "onnxray/opkit/normalization.h"

#include "families.h"
#include "layout.h"
#include "onnxray/opkit/activations.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_simplified_layer_norm(ShapeContext& node) {
  node.set_type(1, element_type_from_number(node.attribute<int64_t>("stash_type")));
  Shape shape = node.input(0).shape();
  node.set_shape(0, shape);
  if (node.input(1).has_rank()) node.require_broadcastable(node.input(1).shape(), shape, "the scale");
  std::fill(shape.begin() + node.axis(node.attribute<int64_t>("axis"), shape.size()), shape.end(), 1);
  node.set_shape(1, shape);
}

void run_simplified_layer_norm(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  const double epsilon = node.attribute<float>("epsilon");
  auto values = node.input(0).to_vector<double>();
  const Moments moments = normalize_rms(values, shape, axis, epsilon);
  scale_and_shift(values, shape, node.input(1), nullptr);
  node.output(0).assign(values);
  store(node, 1, moments.inverse_deviation(epsilon));
}

void infer_skip_layer_norm(ShapeContext& node) {
  node.require_same_type({0, 1, 2, 3, 4});
  node.set_type(1, ElementType::Float);
  node.set_type(2, ElementType::Float);
  Shape shape = node.input(0).with_min_rank(2).shape();
  const size_t last = shape.size() - 1;
  // ONNX Runtime repeats skip along the batch, whatever its size there.
  if (node.input(1).has_rank()) {
    const Operand skip = node.input(1).with_min_rank(2);
    shape[last] = node.require_equal(shape[last], skip[-1], "the hidden sizes of the input and of skip");
    shape[last - 1] = node.require_equal(shape[last - 1], skip[-2], "the lengths of the input and of skip");
  }
  require_fit(node, 2, {shape[last]}, "gamma");
  for (const size_t input : {3, 4}) require_fit(node, input, {shape[last]}, "beta or the bias");
  node.set_shape(0, shape);
  node.set_shape(3, shape);
  shape[last] = 1;
  node.set_shape(1, shape);
  node.set_shape(2, shape);
}

void run_skip_layer_norm(KernelContext& node, bool centered) {
  const Sizes& shape = node.input(0).shape();
  const double epsilon = node.attribute<float>("epsilon");
  auto sum = node.input(0).to_vector<double>();
  add_repeated(sum, node, 1);
  add_repeated(sum, node, centered ? 4 : 3);
  auto values = sum;
  const Moments moments = (centered ? normalize_layers : normalize_rms)(values, shape, shape.size() - 1, epsilon);
  scale_and_shift(values, shape, node.input(2), centered ? optional_tensor(node, 3) : nullptr);
  node.output(0).assign(values);
  store(node, 1, moments.mean);
  store(node, 2, moments.inverse_deviation(epsilon));
  store(node, 3, sum);
}

void infer_group_norm(ShapeContext& node) {
  node.require_same_type({0, 3, 4});
  const Shape& shape = node.input(0).with_rank(4).shape();
  const Dim& channels = shape[node.flag("channels_last") ? 3 : 1];
  node.require(divisible(channels, count_attribute(node, "groups")), "the groups must divide the channels");
  require_fit(node, 1, {channels}, "gamma");
  require_fit(node, 2, {channels}, "beta");
  require_fit(node, 4, {channels}, "the bias");
  if (node.has_input(3) && node.input(3).has_rank()) {
    const Shape& skip = node.input(3).shape();
    node.require_broadcastable(skip, skip.size() == 2 ? Shape{shape[0], channels} : shape, "skip");
  }
  node.set_shape(0, shape);
  node.set_shape(1, shape);
}

/// The input of a group normalization plus skip and the bias, as a planar image.
std::vector<double> group_norm_sum(const KernelContext& node, const ImageLayout& layout, const Sizes& shape) {
  auto sum = layout.planar(node.input(0)).to_vector<double>();
  for (const size_t input : {3, 4}) {
    if (!node.has_input(input)) continue;
    const Tensor& given = node.input(input);
    const Sizes& own = given.shape();
    const bool per_channel = input == 4 || own.size() == 2;
    const Tensor term = per_channel ? broadcast_to(given.reshaped({input == 4 ? 1 : own[0], own.back(), 1, 1}), shape)
                                    : layout.planar(broadcast_to(given, node.input(0).shape()));
    const auto terms = term.to_vector<double>();
    for (size_t at = 0; at < sum.size(); ++at) sum[at] += terms[at];
  }
  return sum;
}

void run_group_norm(KernelContext& node) {
  const ImageLayout layout(node.flag("channels_last"));
  const Sizes shape = layout.planar(node.input(0).shape());
  const auto sum = group_norm_sum(node, layout, shape);
  auto values = sum;
  normalize_groups(values, shape, node.attribute<int64_t>("groups"), node.attribute<float>("epsilon"));
  scale_and_shift_along(values, shape, 1, node.input(1), &node.input(2));
  if (node.flag("activation")) {
    for (double& value : values) value = swish(value);
  }
  node.output(0).assign(layout.stored(values, shape));
  if (node.has_output(1)) node.output(1).assign(layout.stored(sum, shape));
}

}  // namespace

void register_normalization(Registry& registry) {
  registry.op("", "SimplifiedLayerNormalization")
      .inputs(2)
      .outputs(1, 2)
      .attribute("axis", -1)
      .attribute("epsilon", 1e-5F)
      .attribute("stash_type", 1)
      .typed_like(1)
      .deterministic()
      .may_overwrite({0})
      .shape(infer_simplified_layer_norm)
      .kernel(run_simplified_layer_norm);

  const auto skip_layer_norm = [&](std::string_view name, bool centered) {
    define(registry, name)
        .inputs(3, centered ? 5 : 4)
        .outputs(1, 4)
        .attribute("epsilon", 1e-12F)
        .may_overwrite({0})
        .shape(infer_skip_layer_norm)
        .kernel([centered](KernelContext& node) { run_skip_layer_norm(node, centered); });
  };
  skip_layer_norm("SkipLayerNormalization", true);
  skip_layer_norm("SkipSimplifiedLayerNormalization", false);

  const auto group_norm = [&](std::string_view name) {
    return define(registry, name)
        .attribute("channels_last", 1)
        .attribute("epsilon", 1e-5F)
        .attributes({"activation", "groups"})
        .shape(infer_group_norm)
        .kernel(run_group_norm);
  };
  group_norm("GroupNorm").inputs(3);
  group_norm("SkipGroupNorm").inputs(4, 5).outputs(1, 2);
}

}  // namespace onnxray::ops::microsoft
