// Operators on quantized tensors: each works on the real numbers, and quantizes its result. A tensor is followed by
// its scale and zero point among the inputs.

#include <fmt/format.h>

#include <functional>

#include "families.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/joined_size.h"
#include "onnxray/opkit/normalization.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

Granularity axis_granularity(const NodeContext& node) { return {.axis = node.attribute<int64_t>("axis")}; }

void infer_conversion(ShapeContext& node) {
  keep_shape(node);
  for (const size_t parameter : {1, 2}) {
    require_quantization_parameter(node, parameter, node.input(0).shape(), axis_granularity(node));
  }
}

void infer_quantize(ShapeContext& node) {
  node.set_type(0, node.has_input(2) ? node.input(2).element_type() : ElementType::UInt8);
  infer_conversion(node);
}

void run_quantize(KernelContext& node) {
  quantize(node.input(0).to_vector<double>(), node.input(1), optional_tensor(node, 2), node.output(0),
           {.granularity = axis_granularity(node)});
}

void run_dequantize(KernelContext& node) {
  node.output(0).assign(dequantize(node.input(0), node.input(1), optional_tensor(node, 2), axis_granularity(node)));
}

/// The real numbers of an input, stretched to `shape`.
std::vector<double> real_input(const KernelContext& node, size_t input, const Sizes& shape) {
  return dequantize(broadcast_to(node.input(input), shape), node.input(input + 1), optional_tensor(node, input + 2));
}

void set_quantized_output(KernelContext& node, std::vector<double> values, size_t scale) {
  quantize(std::move(values), node.input(scale), optional_tensor(node, scale + 1), node.output(0));
}

void infer_qlinear_unary(ShapeContext& node) {
  node.require_same_type({0, 2, 4});
  require_per_tensor(node, {1, 2, 3, 4});
  keep_shape(node);
}

void run_qlinear_unary(KernelContext& node, const std::function<double(double)>& function) {
  auto values = real_input(node, 0, node.input(0).shape());
  for (double& value : values) value = function(value);
  set_quantized_output(node, std::move(values), 3);
}

void run_qlinear_sigmoid(KernelContext& node) { run_qlinear_unary(node, sigmoid); }

void run_qlinear_leaky_relu(KernelContext& node) {
  run_qlinear_unary(node, [alpha = node.attribute<float>("alpha")](double x) { return leaky_relu(x, alpha); });
}

void infer_qlinear_softmax(ShapeContext& node) {
  infer_qlinear_unary(node);
  static_cast<void>(node.axis(node.attribute<int64_t>("axis"), node.input(0).rank()));
}

void run_qlinear_softmax(KernelContext& node) {
  Sizes shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  auto values = real_input(node, 0, shape);
  if (node.attribute<int64_t>("opset") < 13) {
    shape[axis] = count_of(shape, axis, shape.size());
    shape.resize(axis + 1);
  }
  softmax_along(values, shape, axis);
  set_quantized_output(node, std::move(values), 3);
}

void infer_qlinear_binary(ShapeContext& node) {
  node.require_same_type({0, 2, 3, 5, 7});
  require_per_tensor(node, {1, 2, 4, 5, 6, 7});
  node.set_shape(0, node.broadcast(node.input(0).shape(), node.input(3).shape()));
}

Kernel qlinear_binary(std::function<double(double, double)> function) {
  return [function = std::move(function)](KernelContext& node) {
    const Sizes shape = node.output(0).shape();
    auto values = real_input(node, 0, shape);
    const auto others = real_input(node, 3, shape);
    for (size_t at = 0; at < values.size(); ++at) values[at] = function(values[at], others[at]);
    quantize_rounding_last(node, std::move(values), 6);
  };
}

void infer_qlinear_where(ShapeContext& node) {
  node.require_same_type({1, 3, 4, 6, 8});
  require_per_tensor(node, {2, 3, 5, 6, 7, 8});
  node.set_shape(0,
                 node.broadcast(node.input(0).shape(), node.broadcast(node.input(1).shape(), node.input(4).shape())));
}

void run_qlinear_where(KernelContext& node) {
  const Sizes shape = node.output(0).shape();
  const auto chosen = broadcast_to(node.input(0), shape).to_vector<int64_t>();
  auto values = real_input(node, 1, shape);
  const auto others = real_input(node, 4, shape);
  for (size_t at = 0; at < values.size(); ++at) values[at] = chosen[at] != 0 ? values[at] : others[at];
  set_quantized_output(node, std::move(values), 7);
}

void infer_qlinear_concat(ShapeContext& node) {
  if (node.input_count() % 3 != 2) node.fail("each tensor must come with a scale and a zero point");
  require_per_tensor(node, {0, 1});
  size_t ranked = 2;
  while (ranked + 3 < node.input_count() && !node.input(ranked).has_rank()) ranked += 3;
  Shape shape(node.input(ranked).rank());
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  std::vector<const Shape*> parts;
  for (size_t input = 2; input < node.input_count(); input += 3) {
    node.require_same_type({1, input, input + 2});
    require_per_tensor(node, {input + 1, input + 2});
    parts.push_back(&node.input(input).with_rank(shape.size()).shape());
    shape[axis] += (*parts.back())[axis];
  }
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) shape[other] = shared_size(node, parts, axis, other);
  }
  node.set_shape(0, shape);
}

void run_qlinear_concat(KernelContext& node) {
  const Tensor output = node.output(0);
  if (output.size() == 0) return;
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), output.rank());
  const AxisSplit whole(output.shape(), axis);
  std::vector<double> values(output.size());
  int64_t start = 0;
  for (size_t input = 2; input < node.input_count(); input += 3) {
    const Sizes& shape = node.input(input).shape();
    const auto part = real_input(node, input, shape);
    const int64_t run = shape[axis] * whole.inner;
    if (std::ssize(part) != whole.outer * run) node.fail(fmt::format("input {} is empty, and leaves a gap", input));
    for (int64_t before = 0; before < whole.outer; ++before) {
      std::copy_n(part.begin() + before * run, run, values.begin() + whole.offset(before, start, 0));
    }
    start += shape[axis];
  }
  set_quantized_output(node, std::move(values), 0);
}

/// Whether each axis is reduced.
std::vector<bool> averaged_axes(const NodeContext& node, size_t rank) {
  const auto axes = node.axes(node.attribute<Sizes>("axes", {}), rank);
  std::vector<bool> reduced(rank, axes.empty());
  for (const size_t axis : axes) reduced[axis] = true;
  return reduced;
}

void infer_qlinear_reduce_mean(ShapeContext& node) {
  require_per_tensor(node, {1, 2, 3, 4});
  const Shape& input = node.input(0).shape();
  const auto reduced = averaged_axes(node, input.size());
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis] || node.flag("keepdims")) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  node.set_shape(0, shape);
}

void run_qlinear_reduce_mean(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const auto reduced = averaged_axes(node, shape.size());
  Sizes kept = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) kept[axis] = reduced[axis] ? 1 : shape[axis];
  const Sizes targets = strided_offsets(shape, broadcast_strides(kept, shape.size()));
  const auto values = real_input(node, 0, shape);
  std::vector<double> means(node.output(0).size());
  for (size_t at = 0; at < values.size(); ++at) means[targets[at]] += values[at];
  for (double& mean : means) mean *= static_cast<double>(means.size()) / static_cast<double>(values.size());
  set_quantized_output(node, std::move(means), 3);
}

}  // namespace

void register_qlinear(Registry& registry) {
  define(registry, "QuantizeLinear").inputs(2, 3).attribute("axis", 1).shape(infer_quantize).kernel(run_quantize);
  define(registry, "DequantizeLinear")
      .inputs(2, 3)
      .attribute("axis", 1)
      .typed_like(1)
      .shape(infer_conversion)
      .kernel(run_dequantize);

  const auto unary = [&](std::string_view name) {
    return define(registry, name).inputs(2, 5).may_overwrite({0}).shape(infer_qlinear_unary);
  };
  unary("QLinearSigmoid").kernel(run_qlinear_sigmoid);
  unary("QLinearLeakyRelu").attribute("alpha", 0.01F).kernel(run_qlinear_leaky_relu);
  unary("QLinearSoftmax")
      .attribute("axis", -1)
      .attributes({"opset"})
      .shape(infer_qlinear_softmax)
      .kernel(run_qlinear_softmax);

  const auto binary = [&](std::string_view name) {
    return define(registry, name).inputs(2, 8).may_overwrite({0, 3}).shape(infer_qlinear_binary);
  };
  binary("QLinearAdd").kernel(qlinear_binary(std::plus<>()));
  binary("QLinearMul").kernel(qlinear_binary(std::multiplies<>()));

  define(registry, "QLinearWhere").inputs(9).typed_like(1).shape(infer_qlinear_where).kernel(run_qlinear_where);
  define(registry, "QLinearConcat")
      .inputs(5, Operator::many)
      .typed_like(1)
      .attributes({"axis"})
      .shape(infer_qlinear_concat)
      .kernel(run_qlinear_concat);
  define(registry, "QLinearReduceMean")
      .inputs(2, 5)
      .attribute("keepdims", 1)
      .attributes({"axes"})
      .shape(infer_qlinear_reduce_mean)
      .kernel(run_qlinear_reduce_mean);
}

}  // namespace onnxray::ops::microsoft
