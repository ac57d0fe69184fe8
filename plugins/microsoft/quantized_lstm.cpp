// DynamicQuantizeLSTM: an LSTM with 8-bit weights, stored as [directions, row length, 4 * hidden], which quantizes
// whatever it multiplies by them.

#include "families.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/recurrent.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

/// The input with the scale of W or R; the zero point follows it.
size_t lstm_scale_input(size_t weights) { return weights == 1 ? 8 : 10; }

void infer_quantized_lstm(ShapeContext& node) {
  const Shape& w = node.input(1).with_rank(3).shape();
  const Shape& r = node.input(2).with_rank(3).shape();
  infer_recurrent(node, Cell::Lstm, {w[0], w[2], w[1]}, {r[0], r[2], r[1]});
  for (size_t parameter = 8; parameter < 12; ++parameter) {
    if (!node.input(parameter).has_rank()) continue;
    require_fit(node, parameter, node.input(parameter).rank() == 1 ? Shape{w[0]} : Shape{w[0], w[2]},
                "a scale or zero point");
  }
  limit_work(node, {{node.input(0)[0], node.input(0)[1], w[2], max(w[1], r[1])}});
}

Projection quantizing_projection(const KernelContext& node, size_t input) {
  const Sizes& shape = node.input(input).shape();
  const Sizes matrix = {shape[1], shape[2]};
  std::vector<std::vector<double>> weights;
  for (int64_t direction = 0; direction < shape[0]; ++direction) {
    const auto own = [&](size_t index) { return part_of(node.input(index), 0, direction, 1); };
    const Tensor zero_point = own(lstm_scale_input(input) + 1);
    weights.push_back(dequantize(own(input).reshaped(matrix), own(lstm_scale_input(input)), &zero_point));
  }
  return [weights = std::move(weights), matrix](int64_t direction, const std::vector<double>& x, int64_t rows) {
    const DynamicQuantization chosen(x);
    const Tensor quantized(ElementType::UInt8, {rows, matrix[0]});
    quantize(x, chosen.scale, &chosen.zero_point, quantized);
    return matmul(dequantize(quantized, chosen.scale, &chosen.zero_point), quantized.shape(), weights[direction],
                  matrix);
  };
}

void run_quantized_lstm(KernelContext& node) {
  run_recurrent(node, Cell::Lstm, node.input(2).shape()[1], quantizing_projection(node, 1),
                quantizing_projection(node, 2));
}

}  // namespace

void register_quantized_lstm(Registry& registry) {
  with_recurrent_attributes(define(registry, "DynamicQuantizeLSTM"))
      .inputs(3, 12)
      .outputs(0, 3)
      .attribute("input_forget", 0)
      .shape(infer_quantized_lstm)
      .kernel(run_quantized_lstm);
}

}  // namespace onnxray::ops::microsoft
