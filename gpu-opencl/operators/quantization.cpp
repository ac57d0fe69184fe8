// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.

#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

/// The type that a kernel reads or writes the elements through: bytes for those that it unpacks or decodes itself.
ElementType carrier_of(ElementType type) { return is_among(type, Types::Computable) ? type : ElementType::UInt8; }

/// Launches a kernel of quantization.cl. Rows are as long as they can be while parameters keep one stride on them.
void over_parameters(StepRecorder& step, KernelCall& call, const Sizes& shape, const Operand& scale,
                     const Operand& zero) {
  const auto varies = [](const Operand& parameter) { return parameter.size() > 1; };
  const bool any_varies = varies(scale) || varies(zero);
  const size_t axis = any_varies && shape.size() > 1 ? axis_in(step, shape.size()) : 0;
  const ops::AxisSplit split = any_varies ? ops::AxisSplit(shape, axis) : ops::AxisSplit({1, element_count(shape)}, 0);
  const int64_t block = any_varies ? step.attribute<int64_t>("block_size", 0) : 0;
  call.type("S", scale.type)
      .arguments({scale, varies(scale), zero, varies(zero), split.outer, split.length, split.inner, block});
  const int64_t columns = split.inner == 1 ? split.length : split.inner;
  over_spans(step, call, element_count(shape) / columns, columns);
}

/// The value of each code of a float type with at most 8 bits.
Operand decoding_table(StepRecorder& step, ElementType type) {
  const int bits = bit_width(type);
  Tensor code(type, {1});
  std::vector<float> values;
  for (int number = 0; number < 1 << bits; ++number) {
    code.mutable_bytes()[0] = static_cast<std::byte>(number);
    values.push_back(code.item<float>());
  }
  return step.upload(Tensor::of({std::ssize(values)}, values));
}

void record_dequantize(StepRecorder& step) {
  const Operand x = step.input(0);
  const bool decodes = !is_among(x.type, Types::Computable);
  over_parameters(step,
                  step.kernel("quantization.cl", "dequantize")
                      .type("Q", carrier_of(x.type))
                      .define("WHOLE", bit_width(x.type) > 16 ? "long" : "int")
                      .type("T", step.output(0).type)
                      .define("CODE_BITS", decodes ? bit_width(x.type) : 0)
                      .arguments({x, step.output(0), decodes ? decoding_table(step, x.type) : Operand()}),
                  x.shape, step.input(1), step.input(2));
}

/// The type in which QuantizeLinear divides.
ElementType division_type(const NodeContext& node, ElementType scale) {
  const auto stated = node.attribute<int64_t>("precision", 0);
  return stated != 0                                ? element_type_from_number(stated)
         : node.opset() >= 23 && is_floating(scale) ? scale
                                                    : ElementType::Float;
}

void record_quantize(StepRecorder& step) {
  const Operand scale = step.input(1);
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const int bits = bit_width(y.type);
  const Operand whole = bits < 8 ? step.scratch(ElementType::UInt8, y.shape) : y;
  over_parameters(step,
                  step.kernel("quantization.cl", "quantize")
                      .type("Q", carrier_of(y.type))
                      .define("WHOLE", "int")
                      .type("T", x.type)
                      .define("CODE_BITS", bits < 8 ? bits : 0)
                      .define("SIGNIFICAND_BITS", significand_bits(division_type(step, scale.type)))
                      .arguments({x, whole, bits < 8 ? decoding_table(step, y.type) : Operand(), lowest_of(y.type),
                                  largest_of(y.type)}),
                  x.shape, scale, step.input(2));
  if (bits >= 8) return;
  step.kernel("pack.cl", "pack_codes")
      .arguments({whole, y, y.size(), bits})
      .over_elements({byte_size(y.type, y.size())});
}

void record_dynamic_quantize(StepRecorder& step) {
  const Operand x = step.input(0);
  over_lines(step,
             step.kernel("dynamic_quantization.cl", "quantize_dynamically")
                 .type("X", x.type)
                 .type("Q", ElementType::UInt8)
                 .type("S", type_or(step.output(1), ElementType::Float))
                 .arguments({x, step.output(0), step.output(1), step.output(2)}),
             {{x.size()}, 0}, 2);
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

}  // namespace onnxray::opencl
