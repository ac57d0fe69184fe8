// The operators over products of bytes.

#include <algorithm>
#include <array>

#include "cpu/operators/integers.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

using GeometryOf = std::function<Geometry(const Call&)>;

/// Of a convolution with these weights, or else of a matrix.
GeometryOf geometry_of(const StepBuilder& node, size_t weights) {
  if (node.rank(weights) == 2) return [](const Call& call) { return matrix_geometry(call.input(0)); };
  Sizes shape;
  for (const Dim& size : node.shape(weights)) shape.push_back(size.integer());
  return [conv = NodeContext(node), shape](const Call& call) { return convolution_geometry(conv, call, shape); };
}

bool is_single(const StepBuilder& node, size_t input) {
  return !node.has_input(input) || product(node.shape(input)) == 1;
}

int64_t groups_of(const NodeContext& node) { return node.attribute<int64_t>("group", 1); }

StepFunction make_sums(StepBuilder& node, size_t x_zero, size_t w_zero) {
  return [x_zero, geometry = geometry_of(node, 1),
          weights = IntegerWeights(node.resources(), node.take(1), groups_of(node), node.constant<int64_t>(w_zero))](
             const Call& call) {
    weights.multiply(call.pool, geometry(call), bytes_in(call, 0, x_zero),
                     [&](const IntegerSums& sums, int64_t row, int64_t column) {
                       call.kernels().correct_integers(
                           sums, call.output().as<int32_t>() + row * weights.columns() + column, weights.columns());
                     });
  };
}

/// IntegerLinear and IntegerConv.
StepFunction make_fused_product(StepBuilder& node) {
  enum : size_t { bias = 2, residual, x_zero, w_zero, x_scale, w_scale, offsets };
  if (!node.has_input(x_scale)) return make_sums(node, x_zero, w_zero);
  return [geometry = geometry_of(node, 1), weights = ScaledWeights(node, 1, w_scale, w_zero, groups_of(node)),
          activation = Activation(node)](const Call& call) {
    const Slot& y = call.output();
    weights.multiply(call.pool, geometry(call), bytes_in(call, 0, x_zero), *call.input(x_scale).as(),
                     {y.as(), y.shape.back(), call.input(bias).as(), call.input(residual).as(), activation},
                     call.input(offsets).as<int32_t>());
  };
}

StepFunction make_matmul_integer(StepBuilder& node) {
  return is_byte(node.type(0)) && has_plain_weights(node, 1, {3}) && is_single(node, 2) ? make_sums(node, 2, 3)
                                                                                        : StepFunction();
}

/// Whether a product has a float for each column, or nothing, as its bias.
bool gives_floats(const StepBuilder& node, size_t bias) {
  return node.output_type() == ElementType::Float && node.may_sum_in_any_order() &&
         (!node.has_input(bias) || product(node.shape(bias)) == node.shape(1).back());
}

StepFunction make_integer_to_float(StepBuilder& node) {
  enum : size_t { x_scale = 2, w_scale, x_zero, w_zero, bias };
  if (!is_byte(node.type(0)) || !has_plain_weights(node, 1, {w_scale, w_zero}) || !gives_floats(node, bias) ||
      node.type(x_scale) != ElementType::Float || !is_single(node, x_scale) || !is_single(node, x_zero)) {
    return {};
  }
  return [weights = ScaledWeights(node, 1, w_scale, w_zero)](const Call& call) {
    weights.multiply(call.pool, matrix_geometry(call.input(0)), bytes_in(call, 0, x_zero), *call.input(x_scale).as(),
                     {call.output().as(), weights.integers().columns(), call.input(bias).as()});
  };
}

StepFunction make_dynamic_matmul(StepBuilder& node) {
  enum : size_t { w_scale = 2, w_zero, bias };
  if (!has_plain_weights(node, 1, {w_scale, w_zero}) || !gives_floats(node, bias)) return {};
  return [weights = ScaledWeights(node, 1, w_scale, w_zero)](const Call& call) {
    const Slot& x = call.input(0);
    weights.multiply(call.pool, x.as(), x.size / x.shape.back(), x.shape.back(),
                     {call.output().as(), weights.integers().columns(), call.input(bias).as()});
  };
}

/// QLinearMatMul and QLinearConv, whose inputs are alike: data, weights and result, each with a scale and a zero point.
StepFunction make_requantized(StepBuilder& node) {
  return [geometry = geometry_of(node, 3), weights = ScaledWeights(node, 3, 4, 5, groups_of(node))](const Call& call) {
    std::vector<float> factors = weights.scales();
    for (float& factor : factors) factor = *call.input(1).as() * factor / *call.input(6).as();
    const Slot& y = call.output();
    const bool is_signed = y.type == ElementType::Int8;
    const int32_t zero = zero_point_in(call.input(7), is_signed);
    weights.integers().multiply(
        call.pool, geometry(call), bytes_in(call, 0, 2), [&](IntegerSums& sums, int64_t row, int64_t column) {
          alignas(64) std::array<float, most_tile_rows * most_tile_columns> steps;
          sums.bias = shifted(call.input(8).as<int32_t>(), column);
          call.kernels().scale_integers(sums, 1, &factors[column], {}, steps.data(), most_tile_columns);
          for (int64_t own = 0; own < sums.rows; ++own) {
            call.kernels().quantize(&steps[own * most_tile_columns], 1, zero, is_signed,
                                    y.data + (row + own) * std::ssize(factors) + column, sums.count);
          }
        });
  };
}

StepFunction make_qlinear_matmul(StepBuilder& node) {
  const auto is_float = [&](size_t input) { return node.type(input) == ElementType::Float; };
  const bool suits = is_byte(node.type(0)) && has_plain_weights(node, 3, {4, 5}) && is_single(node, 1) &&
                     is_single(node, 2) && is_byte(node.output_type()) && is_float(1) && is_float(4) && is_float(6);
  return suits ? make_requantized(node) : StepFunction();
}

}  // namespace

void add_integer_products(StepMakers& table) {
  table["ai.onnx:MatMulInteger"] = make_matmul_integer;
  table["ai.onnx:QLinearMatMul"] = make_qlinear_matmul;
  table["com.microsoft:DynamicQuantizeMatMul"] = make_dynamic_matmul;
  table["com.microsoft:MatMulIntegerToFloat"] = make_integer_to_float;
  table["onnxray.fused:IntegerLinear"] = table["onnxray.fused:IntegerConv"] = make_fused_product;
  table["onnxray.fused:QLinearConv"] = make_requantized;
}

}  // namespace onnxray::cpu
