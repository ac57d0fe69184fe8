// Between floats and bytes, with one scale for the whole tensor.

#include "cpu/operators/integers.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

bool is_per_tensor(const StepBuilder& node) {
  return node.type(1) == ElementType::Float && product(node.shape(1)) == 1 && !node.has_attribute("precision") &&
         (!node.has_input(2) || product(node.shape(2)) == 1);
}

StepFunction make_quantize(StepBuilder& node) {
  if (node.type(0) != ElementType::Float || !is_byte(node.output_type()) || !is_per_tensor(node)) return {};
  return [is_signed = node.output_type() == ElementType::Int8](const Call& call) {
    const float scale = *call.input(1).as();
    const int32_t zero = zero_point_in(call.input(2), is_signed);
    call.pool.split(call.input(0).size, 2, [&](int64_t begin, int64_t end) {
      call.kernels().quantize(call.input(0).as() + begin, scale, zero, is_signed, call.output().data + begin,
                              end - begin);
    });
  };
}

StepFunction make_dequantize(StepBuilder& node) {
  if (!is_byte(node.type(0)) || node.output_type() != ElementType::Float || !is_per_tensor(node)) return {};
  return [is_signed = node.type(0) == ElementType::Int8](const Call& call) {
    const float scale = *call.input(1).as();
    const int32_t zero = zero_point_in(call.input(2), is_signed);
    call.pool.split(call.input(0).size, 1, [&](int64_t begin, int64_t end) {
      call.kernels().dequantize(call.input(0).data + begin, scale, zero, is_signed, call.output().as() + begin,
                                end - begin);
    });
  };
}

void quantize_by_range(const Call& call) {
  const auto [bytes, scale] =
      quantize_dynamically(call.pool, call.input(0).as(), call.input(0).size, call.output().data);
  if (is_given(call.output(1))) *call.output(1).as() = scale;
  if (is_given(call.output(2))) *call.output(2).as<uint8_t>() = static_cast<uint8_t>(bytes.zero);
}

}  // namespace

void add_quantization(StepMakers& table) {
  table["ai.onnx:QuantizeLinear"] = make_quantize;
  table["ai.onnx:DequantizeLinear"] = make_dequantize;
  table["ai.onnx:DynamicQuantizeLinear"] = [](StepBuilder& node) {
    return node.type(0) == ElementType::Float ? quantize_by_range : StepFunction();
  };
}

}  // namespace onnxray::cpu
