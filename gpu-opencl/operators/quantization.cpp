// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.

#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

/// The type that a kernel reads or writes the elements through: bytes for those that it unpacks or decodes itself.
ElementType carrier_of(ElementType type) { return is_among(type, Types::Computable) ? type : ElementType::UInt8; }

/// Launches a kernel of quantization.cl. Rows are as long as they can be while parameters keep one stride on them.
void over_parameters(StepRecorder& step, KernelCall& call, const gpu::Scaling& scaling) {
  const auto& [split, block, scale, zero] = scaling;
  call.type("S", scale.type)
      .arguments({scale, scale.size() > 1, zero, zero.size() > 1, split.outer, split.length, split.inner, block});
  const int64_t columns = split.inner == 1 ? split.length : split.inner;
  over_spans(step, call, split.inner == 1 ? split.outer : split.outer * split.length, columns);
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

}  // namespace

void StepRecorder::dequantize(const Operand& x, const gpu::Scaling& scaling, const Operand& y) {
  const bool decodes = !is_among(x.type, Types::Computable);
  over_parameters(*this,
                  kernel("quantization.cl", "dequantize")
                      .type("Q", carrier_of(x.type))
                      .define("WHOLE", bit_width(x.type) > 16 ? "long" : "int")
                      .type("T", y.type)
                      .define("CODE_BITS", decodes ? bit_width(x.type) : 0)
                      .arguments({x, y, decodes ? upload(gpu::decoding_table(x.type)) : Operand()}),
                  scaling);
}

void StepRecorder::quantize(const Operand& x, const gpu::Scaling& scaling, ElementType division, const Operand& y) {
  const int bits = bit_width(y.type);
  const Operand whole = bits < 8 ? scratch(ElementType::UInt8, y.shape) : y;
  over_parameters(*this,
                  kernel("quantization.cl", "quantize")
                      .type("Q", carrier_of(y.type))
                      .define("WHOLE", "int")
                      .type("T", x.type)
                      .define("CODE_BITS", bits < 8 ? bits : 0)
                      .define("SIGNIFICAND_BITS", significand_bits(division))
                      .arguments({x, whole, bits < 8 ? upload(gpu::decoding_table(y.type)) : Operand(),
                                  lowest_of(y.type), largest_of(y.type)}),
                  scaling);
  if (bits >= 8) return;
  kernel("pack.cl", "pack_codes").arguments({whole, y, y.size(), bits}).over_elements({byte_size(y.type, y.size())});
}

void add_quantization(Implementations& table) {
  table.add("", "DynamicQuantizeLinear",
            {.record = with_own_kernels(record_dynamic_quantize), .types = Types::Computable});
}

}  // namespace onnxray::opencl
