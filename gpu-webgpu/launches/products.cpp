// Matrix products and convolutions.

#include <fmt/format.h>

#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

/// The columns of a tile.
constexpr int64_t panel_width = 8;

/// Some columns of the right factors: [factor, panel, run, element of the run, column]. Zeros pad each run to a
/// multiple of 4 elements, and the last panel.
Operand pack_panels(StepRecorder& step, const gpu::Tiling& tiling, const gpu::RightFactors& factors, int64_t first,
                    int64_t count) {
  const bool has_bytes = tiling.left.type == ElementType::Int32;
  const gpu::Quantization given = factors.quantization.value_or(gpu::Quantization{{}, 0, {}, factors.zeros});
  const Operand source = factors.quantization ? given.numbers : step.before_widening(factors.tensor);
  // Numbers of a few bits may fit in a buffer, and yet be too many for an index.
  if (!std::in_range<int32_t>(std::ssize(factors.starts) * factors.columns * factors.depth))
    step.fail("its weights have 2^31 elements or more, and WGSL kernels count in 32 bits");
  const bool stays_narrow = source.type == ElementType::Float16;
  const ElementType type = has_bytes ? ElementType::Int32 : (stays_narrow ? source.type : ElementType::Float);
  const Sizes shape = {std::ssize(factors.starts), parts_of(count, panel_width), std::ssize(tiling.runs),
                       parts_of(tiling.run, 4) * 4, panel_width};
  const int64_t run = std::clamp<int64_t>(factors.run, 1, std::max<int64_t>(factors.depth, 1));
  const Sizes layout = {
      first, factors.columns, tiling.run, run, factors.run_stride, factors.row_stride, factors.column_stride};
  const Sizes steps = {given.bits,          given.usual_zero,   given.block,
                       given.column_stride, given.block_stride, given.zero_pitch};
  const std::string key = fmt::format("panels {} by {} at {}", fmt::join(layout, " "), fmt::join(steps, " "),
                                      fmt::join(factors.starts, " "));
  return step.derived({source, given.scales, given.zeros}, key, type, shape, [&](const Operand& panels) {
    KernelCall call = step.kernel("panels.wgsl");
    call.writes("panels", panels, As::Quad)
        .code("alias Number = " + spelled(As::Array, type) + ";\n")
        .fields({{"starts", factors.starts},
                 {"layout_of_factors", layout},
                 {"panel_count", shape[1]},
                 {"run_count", shape[2]}});
    if (factors.quantization) {
      const auto as_bytes = [](Operand stream) { return stream.type = ElementType::UInt8, stream; };
      const bool has_real_zeros = is_floating(given.zeros.type);
      call.code(kernel_file("quantized_factors.wgsl"))
          .reads("numbers", as_bytes(source), As::Index)
          .reads("scales", given.scales)
          .reads("zeros", has_real_zeros ? Operand() : as_bytes(given.zeros), As::Index)
          .reads("real_zeros", has_real_zeros ? given.zeros : Operand())
          .fields({{"steps", steps}, {"is_signed", is_signed(source.type)}});
    } else {
      const As as = has_bytes ? As::Index : As::Real;
      call.reads("source", source, as)
          .reads("zeros", given.zeros, as)
          .function("factor_element(at: i32, row: i32, column: i32) -> Number",
                    "source(at) - zeros(column * u.zero_step)")
          .fields({{"zero_step", given.zeros.size() > 1}});
    }
    step.launch(call.over(panels.size() / 4));
  });
}

/// Whether the left factor can be read four elements at a time, at any sizes of the batch and the images.
bool has_whole_quads(const gpu::Tiling& tiling, const gpu::RightFactors& factors) {
  int64_t all = tiling.left.shape.back() | tiling.image_stride | tiling.line_stride | tiling.place_stride | tiling.run;
  for (const int64_t start : tiling.runs) all |= start;
  for (const gpu::Tiling::Member& member : tiling.batch) all |= member.left_start;
  return factors.tensor.constant != nullptr && all % 4 == 0 && tiling.element_stride == 1 &&
         tiling.left.type != ElementType::BFloat16;
}

KernelCall& with_epilogue(KernelCall& call, const gpu::Epilogue& epilogue, const Operand& result) {
  const As as = is_floating(result.type) ? As::Real : As::Index;
  return call.reads("scale", epilogue.scale, as)
      .reads("shift", epilogue.shift, as)
      .reads("addend", epilogue.addend, as)
      .writes("y", result, as)
      .code("alias Number = " + spelled(as, result.type) + ";\n")
      .function("activated(x: Number) -> Number", gpu::with_operands(gpu::formula_of(epilogue.activation), {"x"}))
      .fields({{"alpha", epilogue.alpha}, {"beta", epilogue.beta}});
}

/// Sums of integers get their scales in a pass of their own, as one kernel could not bind all those tensors.
void multiply_and_scale(StepRecorder& step, gpu::Tiling tiling, const gpu::RightFactors& factors,
                        const gpu::Epilogue& epilogue) {
  const Operand y = tiling.result;
  const Sizes columns = {factors.columns * std::ssize(factors.starts), tiling.result_strides.column};
  const Sizes shape = {y.size() / element_count(columns), columns[0], columns[1]};
  tiling.result = step.scratch(ElementType::Int32, shape);
  step.multiply_tiles(tiling, factors, {.offsets = epilogue.offsets});
  std::string sum = fmt::format("real($0) * ({}{})", epilogue.factor ? "$1" : gpu::float_literal(epilogue.alpha),
                                epilogue.scale ? " * $2" : "");
  if (epilogue.shift) sum += " + $3";
  if (epilogue.addend) sum += " + $4";
  step.map({sum, gpu::with_operands(gpu::formula_of(epilogue.activation), {"$5"})},
           {tiling.result, epilogue.factor, epilogue.scale.reshaped({columns[0], 1}),
            epilogue.shift.reshaped({columns[0], 1}), epilogue.addend.reshaped(shape)},
           y.reshaped(shape));
}

}  // namespace

void StepRecorder::multiply_tiles(const gpu::Tiling& tiling, const gpu::RightFactors& factors,
                                  const gpu::Epilogue& epilogue) {
  const bool has_bytes = tiling.left.type == ElementType::Int32;
  if (has_bytes && is_floating(tiling.result.type)) return multiply_and_scale(*this, tiling, factors, epilogue);
  Sizes members;
  for (const auto& [left, right, result, column] : tiling.batch)
    members.insert(members.end(), {left, right, result, column});
  const auto strides = [](const gpu::ResultStrides& own) { return Sizes{own.image, own.place, own.column}; };
  KernelCall call = kernel("product.wgsl");
  with_epilogue(call, has_bytes ? gpu::Epilogue{.shift = epilogue.offsets} : epilogue, tiling.result);
  if (has_whole_quads(tiling, factors)) {
    call.reads("a", tiling.left, As::Quad).function("left(start: i32, k: i32) -> Quad", "a((start + k) >> 2u)");
  } else {
    call.reads("a", tiling.left, has_bytes ? As::Index : As::Real).code(kernel_file("strided_left.wgsl"));
  }
  call.fields({{"members", members},
               {"runs", tiling.runs},
               {"run_count", tiling.runs.size()},
               {"run_length", tiling.run},
               {"rows", tiling.rows()},
               {"height", tiling.height},
               {"width", tiling.width},
               {"image_stride", tiling.image_stride},
               {"line_stride", tiling.line_stride},
               {"place_stride", tiling.place_stride},
               {"element_stride", tiling.element_stride},
               {"result_strides", strides(tiling.result_strides)},
               {"addend_strides", strides(tiling.addend_strides)}});

  // The panels of one launch must fit in a buffer.
  const int64_t column_bytes = 16 * std::ssize(factors.starts) * std::ssize(tiling.runs) * parts_of(tiling.run, 4);
  const int64_t most_columns =
      std::max<int64_t>(rules().largest_tensor / std::max<int64_t>(column_bytes, 1) / panel_width, 1) * panel_width;
  const int64_t tall = context_.traits().is_cpu ? 8 : 4;
  const bool has_few_rows = tiling.rows() <= 2;
  for (int64_t first = 0; first < factors.columns; first += most_columns) {
    const int64_t count = std::min(most_columns, factors.columns - first);
    const Operand panels = pack_panels(*this, tiling, factors, first, count);
    for (const int64_t rows : {int64_t{1}, tall}) {
      const int64_t tiles = (rows == 1) == has_few_rows ? parts_of(tiling.rows(), rows) : 0;
      launch(KernelCall(call)
                 .reads("panels", panels, As::Quad)
                 .repeats(rows)
                 .fields({{"first_column", first},
                          {"end_column", first + count},
                          {"panel_count", panels.shape[1]},
                          {"tiles", tiles}})
                 .over(std::ssize(tiling.batch) * tiles * panels.shape[1]));
    }
  }
}

void StepRecorder::multiply_integers(const gpu::Product& product) {
  launch_in_ranges(kernel("integer_product.wgsl")
                       .reads("a", product.a.tensor, As::Whole)
                       .reads("b", product.b.tensor, As::Whole)
                       .writes("c", product.c.tensor, As::Whole)
                       .fields({{"starts", product.starts()},
                                {"rows", product.rows},
                                {"columns", product.columns},
                                {"depth", product.depth}})
                       .over(element_count(product.batch) * product.rows * product.columns),
                   product.depth);
}

void StepRecorder::convolve_depthwise(const gpu::Depthwise& convolution, const gpu::Epilogue& epilogue) {
  const auto& [x, weights, window, result, strides] = convolution;
  KernelCall call = kernel("depthwise.wgsl");
  with_epilogue(call, epilogue, result).reads("x", x).reads("weights", weights);
  for (const auto& [name, axis] : {std::pair("down", window[0]), std::pair("across", window[1])})
    call.fields(
        {{name, Sizes{axis.image, axis.places, axis.taps, axis.stride, axis.dilation, axis.pad_begin, axis.pad_end}}});
  launch(
      call.fields({{"image_stride", strides.image}, {"place_stride", strides.place}, {"column_stride", strides.column}})
          .over_spans(x.shape[0] * window[0].places * window[1].places, x.shape[3], weights.shape[0]));
}

}  // namespace onnxray::webgpu
