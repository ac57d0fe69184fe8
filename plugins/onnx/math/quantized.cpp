// Linear quantization and quantized matrix products. They round where ONNX Runtime does.

#include "onnx/math/groups.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/quantization.h"

namespace onnxray::ops::math {
namespace {

constexpr int per_axis_opset = 13;
constexpr int saturate_opset = 19;
constexpr int blocks_opset = 21;
constexpr int precision_opset = 23;

Granularity granularity_of(const NodeContext& node) {
  return {node.attribute<int64_t>("axis", 1), node.attribute<int64_t>("block_size", 0)};
}

/// The type that an attribute names, where 0 stands for `fallback`.
ElementType type_attribute(const NodeContext& node, std::string_view name, ElementType fallback) {
  const auto number = node.attribute<int64_t>(name, 0);
  return number == 0 ? fallback : element_type_from_number(number);
}

void infer_quantization_shape(ShapeContext& node) {
  keep_shape(node);
  if (node.opset() < per_axis_opset) return require_per_tensor(node, {1, 2});
  for (const size_t parameter : {1, 2})
    require_quantization_parameter(node, parameter, node.input(0).shape(), granularity_of(node));
}

void infer_quantize(ShapeContext& node) {
  strict_flag(node, "saturate", 1);
  const ElementType zero_type = node.has_input(2) ? node.input(2).element_type() : ElementType::UInt8;
  const ElementType type = type_attribute(node, "output_dtype", zero_type);
  if (node.has_input(2) && zero_type != ElementType::Unknown && type != zero_type)
    node.fail("output_dtype must be the type of the zero point");
  node.set_type(0, type);
  infer_quantization_shape(node);
}

void run_quantize(KernelContext& node) {
  const Tensor& scale = node.input(1);
  const bool as_scale = node.opset() >= precision_opset && bit_width(scale.element_type()) == 16;
  const QuantizeMode mode{granularity_of(node),
                          type_attribute(node, "precision", as_scale ? scale.element_type() : ElementType::Float),
                          node.attribute<int64_t>("saturate", 1) != 0 ? Overflow::Saturate : Overflow::NotFinite};
  quantize(node.input(0).to_vector<double>(), scale, optional_tensor(node, 2), node.output(0), mode);
}

void infer_dequantize(ShapeContext& node) {
  node.require_same_type({0, 2});
  const ElementType scale_type = node.opset() < saturate_opset ? ElementType::Float : node.input(1).element_type();
  node.set_type(0, type_attribute(node, "output_dtype", scale_type));
  infer_quantization_shape(node);
}

void run_dequantize(KernelContext& node) {
  node.output(0).assign(dequantize(node.input(0), node.input(1), optional_tensor(node, 2), granularity_of(node)));
}

OperatorBuilder define_quantization(Registry& registry, std::string_view name, OpsetRange opsets) {
  OperatorBuilder builder = define(registry, name, opsets, 2, 3).may_overwrite({0});
  if (opsets.first >= per_axis_opset) builder.attribute("axis", 1);
  if (opsets.first >= blocks_opset) builder.attribute("block_size", 0);
  return builder;
}

void infer_dynamic_quantize(ShapeContext& node) {
  node.set_type(0, ElementType::UInt8);
  node.set_output(1, ElementType::Float, {});
  node.set_output(2, ElementType::UInt8, {});
  keep_shape(node);
}

void run_dynamic_quantize(KernelContext& node) {
  std::vector<double> values = node.input(0).to_vector<double>();
  const DynamicQuantization parameters(values);
  if (node.has_output(0)) quantize(std::move(values), parameters.scale, &parameters.zero_point, node.output(0));
  node.set_output(1, parameters.scale);
  node.set_output(2, parameters.zero_point);
}

/// The product of two factors less their zero points, which is exact for integers.
std::vector<double> centered_product(const Tensor& a, const Tensor* a_zero, const Tensor& b, const Tensor* b_zero) {
  return matmul(factor_values(a, nullptr, a_zero, Factor::Left), a.shape(),
                factor_values(b, nullptr, b_zero, Factor::Right), b.shape());
}

void infer_matmul_integer(ShapeContext& node) {
  node.set_type(0, ElementType::Int32);
  require_zero_point_types(node, {{0, 2}, {1, 3}});
  node.set_shape(0, matmul_shape(node, node.input(0).shape(), node.input(1).shape()));
  require_factor_parameter(node, 0, 2, Factor::Left);
  require_factor_parameter(node, 1, 3, Factor::Right);
}

void run_matmul_integer(KernelContext& node) {
  Tensor result = node.output(0);
  if (result.size() == 0) return;
  result.assign(centered_product(node.input(0), optional_tensor(node, 2), node.input(1), optional_tensor(node, 3)));
}

void infer_qlinear_matmul(ShapeContext& node) {
  require_zero_point_types(node, {{0, 2}, {3, 5}});
  node.set_shape(0, matmul_shape(node, node.input(0).shape(), node.input(3).shape()));
  for (const size_t parameter : {1, 2}) require_factor_parameter(node, 0, parameter, Factor::Left);
  for (const size_t parameter : {4, 5}) require_factor_parameter(node, 3, parameter, Factor::Right);
  require_per_tensor(node, {6, 7});
}

/// For each element of the product, the scale of its row times that of its column.
std::vector<double> product_scales(const KernelContext& node) {
  Sizes rows = node.input(0).shape();
  Sizes columns = node.input(3).shape();
  rows.back() = 1;
  columns[columns.size() - std::min<size_t>(columns.size(), 2)] = 1;
  return matmul(spread_over_factor(node.input(1), rows, Factor::Left), rows,
                spread_over_factor(node.input(4), columns, Factor::Right), columns);
}

void run_qlinear_matmul(KernelContext& node) {
  const Tensor result = node.output(0);
  if (result.size() == 0) return;
  std::vector<double> sums = centered_product(node.input(0), &node.input(2), node.input(3), &node.input(5));
  const std::vector<double> scales = product_scales(node);
  const auto output_scale = node.input(6).item<float>();
  for (size_t index = 0; index < sums.size(); ++index)
    sums[index] = static_cast<float>(sums[index]) * (static_cast<float>(scales[index]) / output_scale);
  quantize(std::move(sums), Tensor::of<float>({}, {1}), &node.input(7), result);
}

}  // namespace

void register_quantized(Registry& registry) {
  for (const OpsetRange opsets : {OpsetRange{10, 12}, {13, 18}, {19, 20}, {21, 22}, {23}}) {
    OperatorBuilder builder = define_quantization(registry, "QuantizeLinear", opsets);
    if (opsets.first >= saturate_opset) builder.attribute("saturate", 1);
    if (opsets.first >= blocks_opset) builder.attribute("output_dtype", 0);
    if (opsets.first >= precision_opset) builder.attribute("precision", 0);
    builder.shape(infer_quantize).kernel(run_quantize);
  }
  for (const OpsetRange opsets : {OpsetRange{10, 12}, {13, 20}, {21, 22}, {23}}) {
    OperatorBuilder builder = define_quantization(registry, "DequantizeLinear", opsets);
    if (opsets.first >= precision_opset) builder.attribute("output_dtype", 0);
    builder.shape(infer_dequantize).kernel(run_dequantize);
  }
  define(registry, "DynamicQuantizeLinear", {11}, 1, 1)
      .outputs(3)
      .may_overwrite({0})
      .shape(infer_dynamic_quantize)
      .kernel(run_dynamic_quantize);
  define(registry, "MatMulInteger", {10}, 2, 4).shape(infer_matmul_integer).kernel(run_matmul_integer);
  define(registry, "QLinearMatMul", {10}, 8, 8).typed_like(7).shape(infer_qlinear_matmul).kernel(run_qlinear_matmul);
}

}  // namespace onnxray::ops::math
