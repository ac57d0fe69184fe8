// Between floats and quantized numbers.

#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

KernelCall& over_parameters(KernelCall& call, const gpu::Scaling& scaling) {
  const auto& [split, block, scale, zero] = scaling;
  return call.code(kernel_file("scaling.wgsl"))
      .reads("scales", scale)
      .reads("zeros", zero, is_integer(zero.type) ? As::Whole : As::Bits)
      .fields({{"length", split.length},
               {"block", std::min(block, split.length)},
               {"scale_step", scale.size() > 1},
               {"zero_step", zero.size() > 1}})
      .over_spans(split.outer * split.length, split.inner);
}

}  // namespace

void StepRecorder::quantize(const Operand& x, const gpu::Scaling& scaling, ElementType division, const Operand& y) {
  std::string_view rounded = "x";
  if (division == ElementType::Float16) rounded = "from_half(half_bits(x))";
  if (division == ElementType::BFloat16) rounded = "as_float(bfloat_bits(x) << 16u)";
  // The bits after the last element are part of a result.
  if (bit_width(y.type) < 8) clear({ElementType::UInt8, {byte_size(y.type, y.size())}, y.home, y.index});
  KernelCall call = kernel("quantize.wgsl");
  launch(over_parameters(call, scaling)
             .reads("x", x)
             .writes("y", y, As::Index)
             .function("rounded(x: f32) -> f32", rounded)
             .fields({{"lowest", lowest_of(y.type)}, {"highest", largest_of(y.type)}}));
}

void StepRecorder::dequantize(const Operand& x, const gpu::Scaling& scaling, const Operand& y) {
  const bool decodes = !is_integer(x.type);
  KernelCall call = kernel("dequantize.wgsl");
  launch(over_parameters(call, scaling)
             .reads("x", x, decodes ? As::Bits : As::Whole)
             .reads("values", decodes ? upload(gpu::decoding_table(x.type)) : Operand())
             .writes("y", y));
}

}  // namespace onnxray::webgpu
