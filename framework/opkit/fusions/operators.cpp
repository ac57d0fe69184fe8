// The shape rules of the fused operators.

#include <algorithm>

#include "onnxray/kernel_context.h"
#include "onnxray/opkit/convolution.h"
#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/quantization.h"

namespace onnxray::fusion {
namespace {

void set_with_residual(ShapeContext& node, size_t residual, Shape shape, ElementType type = ElementType::Float) {
  if (node.has_input(residual)) {
    shape = node.require_equal(shape, node.input(residual).shape(), "the shapes of the result and the residual");
  }
  node.set_output(0, type, std::move(shape));
}

Shape convolved_shape(ShapeContext& node, size_t weights, std::initializer_list<size_t> per_filter,
                      bool is_transposed = false) {
  auto [x, w] = ops::convolution_operands(node, 0, weights);
  const bool is_channels_last = node.flag("channels_last");
  if (is_channels_last) std::rotate(x.begin() + 1, x.end() - 1, x.end());
  Shape y = (is_transposed ? ops::transposed_convolution_shape : ops::convolution_shape)(node, x, w);
  for (const size_t input : per_filter) ops::require_per_channel(node, input, y[1]);
  if (is_channels_last) std::rotate(y.begin() + 1, y.begin() + 2, y.end());
  return y;
}

void infer_fused_conv(ShapeContext& node) { set_with_residual(node, 4, convolved_shape(node, 1, {2, 3})); }

void infer_transposed_conv(ShapeContext& node) {
  node.set_output(0, ElementType::Float, convolved_shape(node, 1, {2}, true));
}

void infer_quantized_conv(ShapeContext& node) {
  ops::require_per_tensor(node, {1, 2, 6, 7});
  node.set_output(0, node.input(7).element_type(), convolved_shape(node, 3, {8}));
}

void infer_integer_conv(ShapeContext& node) {
  ops::require_per_tensor(node, {4, 6});
  set_with_residual(node, 3, convolved_shape(node, 1, {2}),
                    node.has_input(6) ? ElementType::Float : ElementType::Int32);
}

void infer_fused_pool(ShapeContext& node) {
  Shape shape = node.input(0).with_min_rank(3).shape();
  const Shape image(shape.begin() + 1, shape.end() - 1);
  std::ranges::copy(node.has_attribute("kernel_shape") ? ops::pooled_sizes(node, image) : Shape(image.size(), 1),
                    shape.begin() + 1);
  node.set_output(0, ElementType::Float, std::move(shape));
}

void infer_linear(ShapeContext& node) {
  Shape shape = node.input(0).with_min_rank(1).shape();
  const Operand w = node.input(1).with_rank(2);
  const int64_t depth_axis = node.flag("transposed") ? 1 : 0;
  node.require_equal(shape.back(), w[depth_axis], "the input's columns and the weights' rows");
  shape.back() = w[1 - depth_axis];
  ops::require_per_channel(node, 2, shape.back());
  set_with_residual(node, 3, std::move(shape));
}

void infer_scale_shift(ShapeContext& node) {
  const Operand x = node.input(0);
  for (const size_t input : {1, 2}) ops::require_per_channel(node, input, x[node.attribute<int64_t>("axis")]);
  node.set_output(0, ElementType::Float, x.shape());
}

void infer_fused_attention(ShapeContext& node) {
  const auto& heads_second = node.attribute<Sizes>("heads_second");
  const auto arranged = [&](Shape shape, size_t index) {
    if (heads_second.at(index) == 0) std::swap(shape[1], shape[2]);
    return shape;
  };
  const auto operand = [&](size_t index) { return arranged(node.input(index).with_rank(4).shape(), index); };
  const Shape q = operand(0);
  const Shape k = operand(1);
  const Shape v = operand(2);
  for (const Shape* other : {&k, &v}) {
    node.require_equal(q[0], (*other)[0], "the batch sizes");
    if (q[1] != (*other)[1]) node.require(divisible(q[1], (*other)[1]), "each head must serve equally many queries");
  }
  node.require_equal(q[3], k[3], "the head sizes of the queries and keys");
  node.require_equal(k[2], v[2], "the lengths of the keys and values");
  if (node.has_input(3)) node.require_broadcastable(node.input(3).shape(), {q[0], q[1], q[2], k[2]}, "the mask");
  node.set_output(0, ElementType::Float, arranged({q[0], q[1], q[2], v[3]}, 3));
}

void infer_chain(ShapeContext& node) {
  node.set_type(0, element_type_from_number(node.attribute<int64_t>("to")));
  Shape shape = node.input(0).shape();
  for (size_t i = 1; i < node.input_count(); ++i) shape = node.broadcast(shape, node.input(i).shape());
  node.set_shape(0, std::move(shape));
}

void infer_fused_transpose(ShapeContext& node) {
  const auto& order = node.attribute<Sizes>("perm");
  Shape shape;
  for (const int64_t axis : order) shape.push_back(node.input(0).with_rank(order.size())[axis]);
  node.set_output(0, node.input(0).element_type(), std::move(shape));
}

void run_fused_transpose(KernelContext& node) {
  const auto& order = node.attribute<Sizes>("perm");
  std::ranges::copy(ops::transposed(node.input(0), {order.begin(), order.end()}).bytes(),
                    node.output(0).mutable_bytes().begin());
}

}  // namespace

void define_operators(Registry& registry) {
  if (registry.has_shape_rule(domain, "Conv")) return;
  const auto define = [&](std::string_view name, size_t least, size_t most, void (*rule)(ShapeContext&)) {
    return registry.op(domain, name)
        .inputs(least, most)
        .outputs(1)
        .deterministic()
        .continuous(Positions::all())
        .shape(rule);
  };
  const auto activated = [](OperatorBuilder op) { return op.attributes({"activation", "activation_params"}); };
  ops::with_convolution_attributes(activated(define("Conv", 2, 5, infer_fused_conv)))
      .attribute("channels_last", 0)
      .attribute("in_order", 0)
      .may_overwrite({4});
  ops::with_convolution_attributes(activated(define("ConvTranspose", 2, 3, infer_transposed_conv)))
      .attribute("channels_last", 0)
      .attributes({"output_padding", "output_shape"});
  ops::with_convolution_attributes(define("QLinearConv", 8, 9, infer_quantized_conv)).attribute("channels_last", 0);
  ops::with_convolution_attributes(activated(define("IntegerConv", 2, 9, infer_integer_conv)))
      .attribute("channels_last", 0)
      .may_overwrite({3});
  ops::with_window_attributes(define("Pool", 1, 1, infer_fused_pool))
      .attribute("largest", 0)
      .attribute("ceil_mode", 0)
      .attribute("count_include_pad", 0);
  activated(define("Linear", 2, 4, infer_linear)).attribute("transposed", 0).may_overwrite({3});
  activated(define("IntegerLinear", 2, 8, infer_linear)).attribute("transposed", 0).may_overwrite({3});
  activated(define("ScaleShift", 3, 3, infer_scale_shift)).attribute("axis", 1).may_overwrite({0});
  const auto chain = [&](std::string_view name) {
    return define(name, 1, Operator::many, infer_chain)
        .attributes({"to", "code", "parameters", "formulas"})
        .may_overwrite(Positions::all());
  };
  chain("Elementwise");
  chain("Piecewise").continuous({});
  define("Transpose", 1, 1, infer_fused_transpose).attributes({"perm"}).kernel(run_fused_transpose);
  define("Attention", 3, 4, infer_fused_attention)
      .attribute("scale", 1.0F)
      .attribute("zero_nan", 0)
      .attributes({"heads_second"});
}

}  // namespace onnxray::fusion
