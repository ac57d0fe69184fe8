// MatMul, Gemm, and their fused and quantized forms.

#include <algorithm>

#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/rewrite/matching.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

/// A factor as its operator transposes it, with a vector as one row or one column.
struct OrientedFactor {
  OrientedFactor(const Recorder& step, size_t input) : tensor(step.input(input)) {
    const Sizes dense = ops::strides_of(tensor.shape);
    for (const size_t axis : ops::factor_permutation(step, input, tensor.rank())) {
      shape.push_back(tensor.shape[axis]);
      strides.push_back(tensor.shape[axis] == 1 ? 0 : dense[axis]);
    }
    if (tensor.rank() != 1) return;
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(input), 1);
    strides.insert(strides.begin() + static_cast<ptrdiff_t>(input), 0);
  }

  [[nodiscard]] Matrices matrices(size_t batch_rank) const {
    Sizes batch(strides.begin(), strides.end() - 2);
    batch.insert(batch.begin(), batch_rank - batch.size(), 0);
    return {tensor, strides[strides.size() - 2], strides.back(), batch};
  }

  Operand tensor;
  Sizes shape;
  Sizes strides;
};

/// Of the node's first two inputs, as numpy has it.
Product numpy_product(const Recorder& step) {
  const OrientedFactor a(step, 0);
  const OrientedFactor b(step, 1);
  const Operand y = step.output(0);
  const size_t batch_rank = std::max(a.shape.size(), b.shape.size()) - 2;
  const int64_t rows = a.shape[a.shape.size() - 2];
  const int64_t columns = b.shape.back();
  const Sizes batch(y.shape.begin(), y.shape.begin() + static_cast<ptrdiff_t>(batch_rank));
  Sizes result_strides = ops::strides_of(batch);
  for (int64_t& stride : result_strides) stride *= rows * columns;
  return {rows,
          columns,
          a.shape.back(),
          a.matrices(batch_rank),
          b.matrices(batch_rank),
          {y, columns, 1, result_strides},
          batch,
          step.attribute<float>("alpha", 1)};
}

/// All rows of input 0 times one matrix.
Product rows_times(const Recorder& step, const Matrices& b) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const int64_t columns = y.shape.back();
  return {y.size() / columns, columns, x.shape.back(), {x, x.shape.back(), 1}, b, {y, columns, 1}};
}

std::optional<Quantization> quantized_matrix(const Recorder& step, bool is_transposed) {
  return step.input(1).rank() == 2 ? quantization_of(step, 1, is_transposed ? 0 : 1) : std::nullopt;
}

bool is_set(const Recorder& step, std::string_view attribute) { return step.attribute<int64_t>(attribute, 0) != 0; }

void multiply_inputs(Recorder& step, const Epilogue& epilogue, const ResultStrides& addend = {}) {
  Product product = numpy_product(step);
  if (step.input(1).rank() == 2 && !is_set(step, "transA") && !is_set(step, "transBatchA")) {
    const float alpha = product.alpha;
    product = rows_times(step, {product.b.tensor, product.b.row_stride, product.b.column_stride});
    product.alpha = alpha;
  }
  step.multiply(product, epilogue, addend, quantized_matrix(step, is_set(step, "transB")));
}

void record_matmul(Recorder& step) {
  is_floating(step.input(0).type) ? multiply_inputs(step, {}) : step.multiply_integers(numpy_product(step));
}

void record_gemm(Recorder& step) {
  Epilogue epilogue{.beta = step.attribute<float>("beta"), .activation = ops::FusedActivation::of(step)};
  if (epilogue.beta != 0) epilogue.addend = step.input(2);
  const Operand y = step.output(0);
  if (y.rank() > 2 && epilogue.addend) {
    // The addend is one row for all, or else lies as the result does.
    if (step.flag("transA") || (epilogue.addend.rank() > 1 && epilogue.addend.size() != epilogue.addend.shape.back())) {
      const Operand whole = step.scratch(epilogue.addend.type, y.shape);
      step.copy(y.shape, View::stretched(epilogue.addend, y.rank()), View::of(whole));
      epilogue.addend = whole;
      return multiply_inputs(step, epilogue, {0, y.shape.back(), 1});
    }
    epilogue.addend.shape = {epilogue.addend.size()};
  }
  const Sizes strides = ops::broadcast_strides(epilogue.addend.shape, 2);
  multiply_inputs(step, epilogue, {0, strides[0], strides[1]});
}

void record_gemm_fast_gelu(Recorder& step) {
  multiply_inputs(step, {.shift = step.input(2), .activation = {ops::FusedActivation::Kind::FastGelu}});
}

void record_linear(Recorder& step) {
  const Operand w = step.input(1);
  const bool is_transposed = step.flag("transposed");
  const Product product = rows_times(step, {w, is_transposed ? 1 : w.shape[1], is_transposed ? w.shape[1] : 1});
  step.multiply(product,
                {.shift = step.input(2), .addend = step.input(3), .activation = ops::FusedActivation::of(step)},
                {0, product.columns, 1}, quantized_matrix(step, is_transposed));
}

void record_matmul_nbits(Recorder& step) {
  if (step.input(1).size() == 0) {
    const Operand y = step.output(0);
    if (!step.has_input(5)) return step.clear(y);
    return step.copy(y.shape, View::stretched(step.input(5).reshaped({y.shape.back()}), y.rank()), View::of(y));
  }
  const ops::PackedWeights packing(step);
  const Quantization quantization{.numbers = step.input(1),
                                  .bits = packing.bits,
                                  .scales = step.input(2),
                                  .zeros = step.input(3),
                                  .usual_zero = 1 << (packing.bits - 1),
                                  .block = packing.block_size,
                                  .column_stride = packing.blocks(),
                                  .block_stride = 1,
                                  .zero_pitch = packing.zero_point_bytes() * 8};
  step.multiply(rows_times(step, {step.input(1), 1, packing.blocks() * packing.block_size}), {.shift = step.input(5)},
                {}, quantization);
}

Refusal refuses_nbits(const Query& node) {
  if (node.has_input(4)) return "it has g_idx, which is not supported";
  const ElementType zeros = node.input_type(3).element_type;
  const bool fits =
      zeros == ElementType::Unknown || zeros == ElementType::UInt8 || zeros == node.input_type(0).element_type;
  return fits && !is_integer(node.input_type(0).element_type)
             ? Refusal()
             : "A, or its zero points, are of another type than the scales";
}

}  // namespace

std::optional<Quantization> quantization_of(const Recorder& step, size_t input, size_t column_axis) {
  const Node* node = step.is_constant(input) ? step.node().input(input)->producer() : nullptr;
  if (node == nullptr || node->op_type() != "DequantizeLinear" || !node->domain().empty()) return {};
  Quantization found{step.constant(node->input(0)), 0, step.constant(node->input(1)), step.constant(node->input(2))};
  found.bits = bit_width(found.numbers.type);
  if (!is_integer(found.numbers.type) || found.bits > 8 || !is_among(found.scales.type, Types::Floats) ||
      (node->input(2) != nullptr &&
       (found.zeros.type != found.numbers.type || found.zeros.size() != found.scales.size()))) {
    return {};
  }
  if (found.scales.size() == 1) return found;
  const size_t axis = step.axis(rewrites::attribute_or<int64_t>(*node, "axis", 1), found.numbers.rank());
  const int64_t block = rewrites::attribute_or<int64_t>(*node, "block_size", 0);
  if (block == 0 && axis == column_axis) {
    found.column_stride = 1;
    return found;
  }
  if (block <= 0 || axis == column_axis || found.numbers.rank() != 2 || found.scales.rank() != 2) return {};
  found.block = std::min(block, found.block);
  found.column_stride = column_axis == 0 ? found.scales.shape[1] : 1;
  found.block_stride = column_axis == 0 ? 1 : found.scales.shape[1];
  return found;
}

void add_matrix_products(Implementations& table) {
  table.add("", "MatMul", {.record = record_matmul, .types = Types::Computable});
  table.add("", "Gemm", {.record = record_gemm});
  table.add(microsoft, "FusedMatMul", {.record = record_matmul});
  table.add(microsoft, "TransposeMatMul", {.record = record_matmul});
  table.add(microsoft, "FusedGemm", {.record = record_gemm});
  table.add(microsoft, "GemmFastGelu", {.record = record_gemm_fast_gelu});
  table.add(
      microsoft, "MatMulNBits",
      {.record = record_matmul_nbits, .types = Types::Computable, .refuses = refuses_nbits, .conditions = "no g_idx"});
  table.add(fusion::domain, "Linear", {.record = record_linear});
}

}  // namespace onnxray::gpu
