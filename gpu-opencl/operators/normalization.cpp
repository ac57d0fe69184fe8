// The normalizations that have kernels of their own.

#include <algorithm>

#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

/// A scale or shift as whole blocks, which are repeated.
Operand in_whole_blocks(StepRecorder& step, const Operand& given, const gpu::LayerNorm& norm, ElementType type) {
  if (!given) return given;
  const View view = View::stretched(given, norm.x.rank());
  Sizes shape = norm.x.shape;
  for (size_t axis = 0; axis < norm.axis && (view.strides[axis] == 0 || shape[axis] == 1); ++axis) shape[axis] = 1;
  if (given.size() == element_count(shape) && given.type == type) return given;
  Operand whole = step.scratch(type, shape);
  step.copy(shape, view, View::of(whole));
  return whole;
}

void record_embed_layer_normalization(StepRecorder& step) {
  enum : size_t { ids, segment_ids, words, positions, segments, gamma, beta, mask, position_ids };
  const Operand y = step.output(0);
  const Operand sum = step.scratch(ElementType::Float, y.shape);
  const int64_t tokens = step.input(ids).size();
  const Operand places = step.input(position_ids);
  const auto rows_of = [&](size_t table) { return step.has_input(table) ? step.input(table).shape[0] : 0; };
  over_spans(
      step,
      step.kernel("embedding.cl", "add_embeddings")
          .type("T", y.type)
          .type("I", step.input(ids).type)
          .type("S", type_or(step.input(segment_ids), ElementType::Int32))
          .type("P", type_or(places, ElementType::Int32))
          .arguments({step.input(ids), step.input(words), rows_of(words), step.input(segment_ids), step.input(segments),
                      rows_of(segments), places, step.input(positions), rows_of(positions),
                      Walk(step.input(ids).shape, {places ? View::stretched(places, 2).strides : Sizes{0, 1}}).table(),
                      sum, tokens, y.shape[2], Fault{"an index is outside the rows of its embedding"}}),
      tokens, y.shape[2]);
  step.normalize_layers({.x = sum,
                         .axis = 2,
                         .epsilon = step.attribute<float>("epsilon"),
                         .scale = step.input(gamma),
                         .shift = step.input(beta),
                         .y = y});
  if (step.has_output(2)) step.copy_all(sum, step.output(2));

  const Operand lengths = step.output(1);
  if (!lengths) return;
  if (!step.has_input(mask)) return step.clear(lengths);
  step.fold(step.input(mask), {step.input(mask).shape, 1}, {0, "a + b", "x == 1"}, lengths);
}

void record_lrn(StepRecorder& step) {
  const Operand x = step.input(0);
  const auto size = step.attribute<int64_t>("size");
  over_lines(step,
             step.kernel("normalization.cl", "normalize_responses")
                 .type("X", x.type)
                 .type("Y", x.type)
                 .arguments({x, size, step.attribute<float>("alpha") / static_cast<float>(size),
                             step.attribute<float>("beta"), step.attribute<float>("bias"), step.output(0)}),
             {x.shape, 1}, 0, true);
}

}  // namespace

gpu::Moments StepRecorder::moments(const Operand& x, const ops::AxisSplit& lines) {
  gpu::Moments found{scratch(ElementType::Float, {lines.outer}), scratch(ElementType::Float, {lines.outer})};
  over_lines(*this,
             kernel("normalization.cl", "find_moments")
                 .type("X", x.type)
                 .type("Y", ElementType::Float)
                 .arguments({x, found.mean, found.variance}),
             lines, 2);
  return found;
}

void StepRecorder::normalize_layers(const gpu::LayerNorm& norm) {
  const ops::AxisSplit lines = lines_over(norm.x.shape, norm.axis, norm.x.rank());
  const ElementType parameter_type = type_or(norm.scale, norm.x.type);
  const Operand scale = in_whole_blocks(*this, norm.scale, norm, parameter_type);
  const Operand shift = in_whole_blocks(*this, norm.shift, norm, parameter_type);
  const auto blocks_in = [&](const Operand& tensor) {
    return std::max<int64_t>(tensor.size() / std::max<int64_t>(lines.length, 1), 1);
  };
  over_lines(*this,
             kernel("normalization.cl", "normalize_layers")
                 .type("X", norm.x.type)
                 .type("P", parameter_type)
                 .type("Y", type_or(norm.y, norm.x.type))
                 .type("M", type_or(norm.mean, type_or(norm.inverse_deviation, ElementType::Float)))
                 .define("ADDS", norm.skip || norm.bias ? 1 : 0)
                 .arguments({norm.x, norm.skip, blocks_in(norm.skip), norm.bias, scale, blocks_in(scale), shift,
                             blocks_in(shift), norm.centered, norm.epsilon, norm.y, norm.sum, norm.mean,
                             norm.inverse_deviation}),
             lines, 2);
}

void add_normalizations(Implementations& table) {
  table.add("", "LRN", {.record = with_own_kernels(record_lrn)});
  table.add("com.microsoft", "EmbedLayerNormalization",
            {.record = with_own_kernels(record_embed_layer_normalization), .types = Types::Computable});
}

}  // namespace onnxray::opencl
