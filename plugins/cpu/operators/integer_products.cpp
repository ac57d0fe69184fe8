// The operators over products of bytes.

#include <algorithm>
#include <array>

#include "cpu/operators/integers.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

Geometry matrix_geometry(const Slot& x) {
  const int64_t rows = x.size / x.shape.back();
  return {{{rows, rows, 1, 1, 1, 0, 0}}, 1, x.shape.back()};
}

/// Whether the input is a constant matrix that is not empty, and the parameters are constant and at most per column.
bool has_plain_weights(const StepBuilder& node, size_t weights, std::initializer_list<size_t> parameters) {
  return is_byte(node.type(0)) && is_byte(node.type(weights)) && node.is_constant(weights) && node.rank(weights) == 2 &&
         product(node.shape(weights)) != 0 && std::ranges::all_of(parameters, [&](size_t input) {
           return !node.has_input(input) || (node.is_constant(input) && node.rank(input) <= 1);
         });
}

bool is_single(const StepBuilder& node, size_t input) {
  return !node.has_input(input) || product(node.shape(input)) == 1;
}

std::vector<float> for_each_column(std::vector<float> scales, int64_t columns) {
  scales.resize(columns, float{scales.front()});
  return scales;
}

StepFunction make_integer_linear(StepBuilder& node) {
  const IntegerWeights weights(node.resources(), node.take(1), false, 1, node.constant<int64_t>(5));
  return [weights, scales = for_each_column(node.constant<float>(7), weights.columns()),
          is_signed = node.type(0) == ElementType::Int8, activation = Activation(node)](const Call& call) {
    const float factor = *call.input(6).as();
    const float* bias = call.input(2).as();
    const float* addend = call.input(3).as();
    float* y = call.output().as();
    weights.multiply(call.pool, matrix_geometry(call.input(0)), call.input(0).data, is_signed,
                     zero_point_in(call.input(4), is_signed), [&](const IntegerRow& row, int64_t at, int64_t column) {
                       const Finish finish = activation.finish(shifted(bias, column), shifted(addend, at));
                       call.kernels().scale_integers(row, factor, &scales[column], finish, y + at);
                       activation.complete(call.kernels(), y + at, row.count);
                     });
  };
}

StepFunction make_matmul_integer(StepBuilder& node) {
  if (!has_plain_weights(node, 1, {3}) || !is_single(node, 2)) return {};
  return [weights = IntegerWeights(node.resources(), node.take(1), false, 1, node.constant<int64_t>(3)),
          is_signed = node.type(0) == ElementType::Int8](const Call& call) {
    weights.multiply(call.pool, matrix_geometry(call.input(0)), call.input(0).data, is_signed,
                     zero_point_in(call.input(2), is_signed), [&](const IntegerRow& row, int64_t at, int64_t) {
                       call.kernels().correct_integers(row, call.output().as<int32_t>() + at);
                     });
  };
}

/// QLinearMatMul and QLinearConv, whose inputs are alike: data, weights and result, each with a scale and a zero point.
class Requantizer {
 public:
  Requantizer(StepBuilder& node, bool are_filters, int64_t groups)
      : weights_(node.resources(), node.take(3), are_filters, groups, node.constant<int64_t>(5)),
        scales_(for_each_column(node.constant<float>(4), weights_.columns())),
        reads_signed_(node.type(0) == ElementType::Int8),
        writes_signed_(node.output_type() == ElementType::Int8) {}

  void run(const Call& call, const Geometry& geometry) const {
    std::vector<float> factors = scales_;
    for (float& factor : factors) factor = *call.input(1).as() * factor / *call.input(6).as();
    const int32_t zero = zero_point_in(call.input(7), writes_signed_);
    weights_.multiply(call.pool, geometry, call.input(0).data, reads_signed_,
                      zero_point_in(call.input(2), reads_signed_), [&](IntegerRow& row, int64_t at, int64_t column) {
                        alignas(64) std::array<float, most_tile_columns> steps;
                        row.bias = shifted(call.input(8).as<int32_t>(), column);
                        call.kernels().scale_integers(row, 1, &factors[column], {}, steps.data());
                        call.kernels().quantize(steps.data(), 1, zero, writes_signed_, call.output().data + at,
                                                row.count);
                      });
  }

 private:
  IntegerWeights weights_;
  std::vector<float> scales_;
  bool reads_signed_;
  bool writes_signed_;
};

StepFunction make_qlinear_matmul(StepBuilder& node) {
  const auto is_float = [&](size_t input) { return node.type(input) == ElementType::Float; };
  if (!has_plain_weights(node, 3, {4, 5}) || !is_single(node, 1) || !is_single(node, 2) ||
      !is_byte(node.output_type()) || !is_float(1) || !is_float(4) || !is_float(6)) {
    return {};
  }
  return
      [product = Requantizer(node, false, 1)](const Call& call) { product.run(call, matrix_geometry(call.input(0))); };
}

StepFunction make_qlinear_conv(StepBuilder& node) {
  return
      [product = Requantizer(node, true, node.attribute<int64_t>("group")), conv = NodeContext(node),
       shape = node.take(3).shape()](const Call& call) { product.run(call, convolution_geometry(conv, call, shape)); };
}

}  // namespace

void add_integer_products(StepMakers& table) {
  table["ai.onnx:MatMulInteger"] = make_matmul_integer;
  table["ai.onnx:QLinearMatMul"] = make_qlinear_matmul;
  table["onnxray.fused:IntegerLinear"] = make_integer_linear;
  table["onnxray.fused:QLinearConv"] = make_qlinear_conv;
}

}  // namespace onnxray::cpu
