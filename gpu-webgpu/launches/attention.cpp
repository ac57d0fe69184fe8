// The kernels of attention.

#include "runtime/step.h"

namespace onnxray::webgpu {

void StepRecorder::weigh_scores(const gpu::Attention& attention, const View& bias, const Operand& scores,
                                int64_t first) {
  using Zeroed = gpu::Attention::Zeroed;
  const Sizes& shape = scores.shape;
  const ops::AxisSplit lines(shape, 3);
  // Beyond this, a limit hides no key. Sums of a few stay within 32 bits.
  const auto bounded = [](int64_t limit) { return std::min<int64_t>(limit, 1 << 29); };
  const auto over_scores = [&](std::string_view file) {
    return kernel(file)
        .code(kernel_file("scores.wgsl"))
        .writes("scores", scores)
        .writes("shown", attention.shown)
        .fields({{"heads", shape[1]},
                 {"queries", shape[2]},
                 {"first_query", first},
                 {"all_queries", attention.query.shape[2]},
                 {"stage", static_cast<int>(attention.stage)}})
        .over_spans(lines.outer, lines.length);
  };
  launch(over_scores("mask_scores.wgsl")
             .reads("bias", bias.tensor)
             .reads("lengths", attention.lengths, As::Index)
             .reads("pasts", attention.pasts, As::Index)
             .function("capped(x: f32) -> f32", attention.soft_cap > 0 ? "u.cap * tanh(x / u.cap)" : "x")
             .fields({{"bias_strides", bias.tensor ? bias.strides : Sizes(4)},
                      {"cap", attention.soft_cap},
                      {"covered", attention.covered.value_or(lines.length)},
                      {"behind", bounded(attention.behind)},
                      {"ahead", attention.causal ? 0 : bounded(attention.ahead)},
                      {"unmasked_query", attention.unmasked_query},
                      {"past", attention.past},
                      {"window", bounded(attention.window)}}));

  // A finite peak keeps a query that sees no key from giving NaN.
  const float floor =
      attention.zeroed == Zeroed::None ? -std::numeric_limits<float>::infinity() : std::numeric_limits<float>::lowest();
  const Operand peaks = scratch(ElementType::Float, {shape[0], shape[1], shape[2]});
  const Operand totals = scratch(ElementType::Float, peaks.shape);
  fold(scores, lines, {floor, "choose(b > a, b, a)"}, peaks);
  if (attention.sinks) map({"at_least($0, $1)"}, {peaks, attention.sinks.reshaped({shape[1], 1})}, peaks);
  fold_around(scores, peaks, lines, {0, "a + b", "exp(x)"}, totals);
  launch(over_scores("weigh_scores.wgsl")
             .reads("peaks", peaks)
             .reads("totals", totals)
             .reads("sinks", attention.sinks)
             .fields({{"zeroes_nan", attention.zeroed == Zeroed::All}}));
}

void StepRecorder::rotate(const gpu::Heads& x, const gpu::Rotation& rotation, const gpu::Heads& y) {
  const Walk walk = rotation.walk(x, y);
  launch(kernel("rotary.wgsl")
             .reads("x", x.view.tensor)
             .reads("cosines", rotation.cos)
             .reads("sines", rotation.sin)
             .reads("positions", rotation.positions.tensor, As::Index)
             .writes("y", y.view.tensor)
             .fields({{"walk", walk.table()},
                      {"x_start", x.view.offset},
                      {"y_start", y.view.offset},
                      {"table_rows", rotation.rows()},
                      {"table_width", rotation.cos.shape.back()},
                      {"pairs", rotation.pairs},
                      {"interleaved", rotation.interleaved}})
             .fault(rotation.fault())
             .over_spans(walk.count(), x.shape[3]));
}

void StepRecorder::find_cache_lengths(const gpu::CacheLengths& use) {
  launch(kernel("cache_lengths.wgsl")
             .reads("last_keys", use.last_keys, As::Index)
             .writes("starts", use.starts, As::Index)
             .writes("ends", use.ends, As::Index)
             .fields({{"fresh", use.fresh}, {"total", use.total}, {"held", use.held}})
             .fault(std::string(gpu::CacheLengths::fault))
             .over(use.starts.size()));
}

void StepRecorder::fill_cache(const Operand& past, const gpu::Heads& fresh, const Operand& starts,
                              const Operand& cache) {
  launch(kernel("fill_cache.wgsl")
             .reads("past", past, As::Bits)
             .reads("fresh", fresh.view.tensor, As::Bits)
             .reads("starts", starts, As::Index)
             .writes("cache", cache, As::Bits)
             .fields({{"held", past ? past.shape[2] : 0},
                      {"fresh_start", fresh.view.offset},
                      {"strides", fresh.view.strides},
                      {"tokens", fresh.shape[2]},
                      {"heads", cache.shape[1]},
                      {"capacity", cache.shape[2]}})
             .over_spans(ops::count_of(cache.shape, 0, 3), cache.shape[3]));
}

}  // namespace onnxray::webgpu
