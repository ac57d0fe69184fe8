// Matrix products of bytes.

#include "integers.h"

#include "onnxray/opkit/fusions.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

enum FusedInput : size_t { bias = 2, residual, x_zero, w_zero, x_scale, w_scale, offsets };

void multiply_bytes(Recorder& step, const ZeroPoints& zeros, const Epilogue& epilogue) {
  const Operand w = step.input(1);
  const int64_t columns = w.shape[1];
  const int64_t rows = step.output(0).size() / columns;
  const Operand left = step.stage_bytes({step.input(0), 1, w.shape[0], 1, rows, true, 1, rows}, 1, zeros.x);
  RightFactors factors{w, columns, w.shape[0], columns, 1};
  factors.zeros = zeros.w;
  step.multiply_tiles({.left = left,
                       .width = rows,
                       .place_stride = left.shape.back(),
                       .run = left.shape.back(),
                       .result = step.output(0),
                       .result_strides = {0, columns, 1},
                       .addend_strides = {0, columns, 1},
                       .batch = {{0, 0, 0}}},
                      factors, epilogue);
}

Refusal refuse_odd_integer_product(const Query& node) {
  const auto holds_bytes = [&](size_t factor) {
    const ElementType type = node.input_type(factor).element_type;
    return (type == ElementType::Int8 || type == ElementType::UInt8) &&
           (!node.has_input(factor + 2) || node.input_type(factor + 2).element_type == type);
  };
  const auto shape = [&](size_t input) { return node.has_input(input) ? node.input_type(input).shape : Shape(); };
  const bool suits = holds_bytes(0) && holds_bytes(1) && shape(1) && shape(1)->size() == 2 && shape(2) &&
                     product(*shape(2)) == 1 && shape(3) && shape(3)->size() <= 1;
  return suits ? Refusal() : "B is no matrix of bytes, or A has several zero points";
}

}  // namespace

ZeroPoints fused_zero_points(const Recorder& step) { return {step.input(x_zero), step.input(w_zero)}; }

Epilogue fused_integer_epilogue(Recorder& step) {
  Operand scales = step.input(w_scale);
  if (scales && scales.size() == 1) {
    const Sizes w = step.input(1).shape;
    const Sizes shape = {w.size() == 2 ? w[1] : w[0]};
    scales =
        step.derived({scales}, "repeated", scales.type, shape, [&](const Operand& all) { step.fill(all, scales); });
  }
  return {.scale = scales,
          .shift = step.input(bias),
          .addend = step.input(residual),
          .activation = ops::FusedActivation::of(step),
          .factor = step.input(x_scale),
          .offsets = step.input(offsets)};
}

void add_integer_products(Implementations& table) {
  table.add("", "MatMulInteger",
            {.record =
                 [](Recorder& step) {
                   multiply_bytes(step, {step.input(2), step.input(3)}, {});
                 },
             .types = Types::Computable,
             .refuses = refuse_odd_integer_product,
             .conditions = "B is a matrix, and A has one zero point"});
  table.add(
      fusion::domain, "IntegerLinear",
      {.record = [](Recorder& step) { multiply_bytes(step, fused_zero_points(step), fused_integer_epilogue(step)); },
       .types = Types::Computable});
}

}  // namespace onnxray::gpu
