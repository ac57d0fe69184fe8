// MatMul, Gemm, and their fused and quantized forms.

#include <algorithm>

#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/indexing.h"
#include "operators/operators.h"
#include "operators/product.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

/// A factor as its operator transposes it, with a vector as one row or one column.
struct OrientedFactor {
  OrientedFactor(const StepRecorder& step, size_t input) : tensor(step.input(input)) {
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
Product numpy_product(const StepRecorder& step) {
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
Product rows_times(const StepRecorder& step, const Matrices& b) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const int64_t columns = y.shape.back();
  return {y.size() / columns, columns, x.shape.back(), {x, x.shape.back(), 1}, b, {y, columns, 1}};
}

std::optional<Quantization> quantized_matrix(const StepRecorder& step, bool is_transposed) {
  return step.input(1).rank() == 2 ? quantization_of(step, 1, is_transposed ? 0 : 1) : std::nullopt;
}

bool is_set(const StepRecorder& step, std::string_view attribute) { return step.attribute<int64_t>(attribute, 0) != 0; }

void multiply_inputs(StepRecorder& step, const Epilogue& epilogue, const ResultStrides& addend = {}) {
  Product product = numpy_product(step);
  if (step.input(1).rank() == 2 && !is_set(step, "transA") && !is_set(step, "transBatchA")) {
    const float alpha = product.alpha;
    product = rows_times(step, {product.b.tensor, product.b.row_stride, product.b.column_stride});
    product.alpha = alpha;
  }
  multiply(step, product, epilogue, addend, quantized_matrix(step, is_set(step, "transB")));
}

void record_matmul(StepRecorder& step) {
  is_floating(step.input(0).type) ? multiply_inputs(step, {}) : multiply_integers(step, numpy_product(step));
}

void record_gemm(StepRecorder& step) {
  Epilogue epilogue{.beta = step.attribute<float>("beta"), .activation = ops::FusedActivation::of(step)};
  if (epilogue.beta != 0) epilogue.addend = step.input(2);
  const Operand y = step.output(0);
  if (y.rank() > 2 && epilogue.addend) {
    // The addend is one row for all, or else lies as the result does.
    if (step.flag("transA") || (epilogue.addend.rank() > 1 && epilogue.addend.size() != epilogue.addend.shape.back())) {
      const Operand whole = step.scratch(epilogue.addend.type, y.shape);
      copy_view(step, y.shape, View::stretched(epilogue.addend, y.rank()), View::of(whole));
      epilogue.addend = whole;
      return multiply_inputs(step, epilogue, {0, y.shape.back(), 1});
    }
    epilogue.addend.shape = {epilogue.addend.size()};
  }
  const Sizes strides = ops::broadcast_strides(epilogue.addend.shape, 2);
  multiply_inputs(step, epilogue, {0, strides[0], strides[1]});
}

void record_gemm_fast_gelu(StepRecorder& step) {
  multiply_inputs(step, {.shift = step.input(2), .activation = {ops::FusedActivation::Kind::FastGelu}});
}

void record_linear(StepRecorder& step) {
  const Operand w = step.input(1);
  const bool is_transposed = step.flag("transposed");
  const Product product = rows_times(step, {w, is_transposed ? 1 : w.shape[1], is_transposed ? w.shape[1] : 1});
  multiply(step, product,
           {.shift = step.input(2), .addend = step.input(3), .activation = ops::FusedActivation::of(step)},
           {0, product.columns, 1}, quantized_matrix(step, is_transposed));
}

void record_matmul_nbits(StepRecorder& step) {
  if (step.input(1).size() == 0) {
    const Operand y = step.output(0);
    if (!step.has_input(5)) return fill_with(step, y, scalar_of(step, y.type, 0));
    return copy_view(step, y.shape, View::stretched(step.input(5).reshaped({y.shape.back()}), y.rank()), View::of(y));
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
  multiply(step, rows_times(step, {step.input(1), 1, packing.blocks() * packing.block_size}), {.shift = step.input(5)},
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

void add_matrix_products(Implementations& table) {
  constexpr std::string_view runtime = "com.microsoft";
  table.add("", "MatMul", {.record = record_matmul, .types = Types::Computable});
  table.add("", "Gemm", {.record = record_gemm});
  table.add(runtime, "FusedMatMul", {.record = record_matmul});
  table.add(runtime, "TransposeMatMul", {.record = record_matmul});
  table.add(runtime, "FusedGemm", {.record = record_gemm});
  table.add(runtime, "GemmFastGelu", {.record = record_gemm_fast_gelu});
  table.add(
      runtime, "MatMulNBits",
      {.record = record_matmul_nbits, .types = Types::Computable, .refuses = refuses_nbits, .conditions = "no g_idx"});
  table.add(fusion::domain, "Linear", {.record = record_linear});
}

}  // namespace onnxray::opencl
