// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.

#include "operators.h"

namespace onnxray::gpu {
namespace {

Scaling scaling_of(const Recorder& step) {
  const Sizes shape = step.input(0).shape;
  const Operand scale = step.input(1);
  const Operand zero = step.input(2);
  if (scale.size() <= 1 && zero.size() <= 1) return {{{1, element_count(shape)}, 0}, 0, scale, zero};
  return {{shape, shape.size() > 1 ? step.own_axis(shape.size()) : 0},
          step.attribute<int64_t>("block_size", 0),
          scale,
          zero};
}

void record_dequantize(Recorder& step) { step.dequantize(step.input(0), scaling_of(step), step.output(0)); }

/// The type in which QuantizeLinear divides.
ElementType division_type(const NodeContext& node, ElementType scale) {
  const auto stated = node.attribute<int64_t>("precision", 0);
  return stated != 0                                ? element_type_from_number(stated)
         : node.opset() >= 23 && is_floating(scale) ? scale
                                                    : ElementType::Float;
}

void record_quantize(Recorder& step) {
  step.quantize(step.input(0), scaling_of(step), division_type(step, step.input(1).type), step.output(0));
}

void record_dynamic_quantize(Recorder& step) {
  const Operand x = step.input(0);
  const ops::AxisSplit all({x.size()}, 0);
  const Operand low = step.scratch(ElementType::Float, {});
  const Operand scale = step.scratch(ElementType::Float, {});
  const Operand zero = step.scratch(ElementType::UInt8, {});
  step.fold(x, all, {0, "choose(b < a, b, a)", "x", "-x"}, low);
  step.fold(x, all, {0, "choose(b > a, b, a)"}, scale);
  step.map({"choose($0 == -$1, $V(1), ratio($0 + $1, $V(255)))"}, {scale, low}, scale);
  step.quantize(low, {{{1, 1}, 0}, 0, scale, {}}, ElementType::Float, zero);
  if (const Operand y = step.output(0)) step.quantize(x, {{{1, x.size()}, 0}, 0, scale, zero}, ElementType::Float, y);
  if (step.has_output(1)) step.copy_all(scale, step.output(1));
  if (step.has_output(2)) step.copy_all(zero, step.output(2));
}

Refusal unsupported_as(std::string_view what, ElementType type) {
  return std::string(what) + " is " + std::string(name_of(type)) + ", which is not supported there";
}

Refusal refuse_quantize(const Query& node) {
  const ElementType x = node.input_type(0).element_type;
  const ElementType scale = node.input_type(1).element_type;
  const ElementType y = node.output_type(0).element_type;
  if (!is_among(x, Types::Computable)) return unsupported_as("the input", x);
  if (!is_among(scale, Types::Computable)) return unsupported_as("the scale", scale);
  if (!is_integer(y) || bit_width(y) > 16) return unsupported_as("the output", y);
  if (!is_among(division_type(node, scale), Types::Floats))
    return unsupported_as("the precision", division_type(node, scale));
  return {};
}

Refusal refuse_dequantize(const Query& node) {
  const ElementType x = node.input_type(0).element_type;
  const ElementType scale = node.input_type(1).element_type;
  const ElementType y = node.output_type(0).element_type;
  if (!is_integer(x) && bit_width(x) > 8) return unsupported_as("the input", x);
  if (!is_among(scale, Types::Floats)) return unsupported_as("the scale", scale);
  if (!is_among(y, Types::Floats)) return unsupported_as("the output", y);
  return {};
}

}  // namespace

Tensor decoding_table(ElementType type) {
  Tensor code(type, {1});
  std::vector<float> values;
  for (int number = 0; number < 1 << bit_width(type); ++number) {
    code.mutable_bytes()[0] = static_cast<std::byte>(number);
    values.push_back(code.item<float>());
  }
  return Tensor::of({std::ssize(values)}, values);
}

void add_quantization(Implementations& table) {
  table.add(
      "", "QuantizeLinear",
      {.record = record_quantize, .types = Types::Packed, .refuses = refuse_quantize, .conditions = "to integers"});
  table.add("", "DequantizeLinear",
            {.record = record_dequantize,
             .types = Types::Packed,
             .refuses = refuse_dequantize,
             .conditions = "no 8-bit scales"});
  table.add("", "DynamicQuantizeLinear", {.record = record_dynamic_quantize, .types = Types::Computable});
}

}  // namespace onnxray::gpu
