// The kernels of attention.

#include "operators/lines.h"

namespace onnxray::opencl {

void StepRecorder::weigh_scores(const gpu::Attention& attention, const View& bias, const Operand& scores,
                                int64_t first) {
  const Sizes& shape = scores.shape;
  const int64_t keys = shape[3];
  const Sizes shown_strides = attention.shown ? ops::strides_of(attention.shown.shape) : Sizes(4);
  const Sizes bias_strides = bias.tensor ? bias.strides : Sizes(4);
  KernelCall call = kernel("attention.cl", "weigh_scores");
  call.type("S", scores.type)
      .type("B", type_or(bias.tensor, ElementType::Float))
      .type("T", attention.result.view.tensor.type)
      .type("K", type_or(attention.sinks, ElementType::Float))
      .define("CAPS", attention.soft_cap > 0 ? 1 : 0)
      .define("SHOWS", attention.shown ? 1 : 0)
      .arguments({scores,
                  shape[1],
                  shape[2],
                  first,
                  bias.tensor,
                  bias_strides[0],
                  bias_strides[1],
                  bias_strides[2],
                  bias_strides[3],
                  attention.soft_cap,
                  attention.covered.value_or(keys),
                  attention.lengths,
                  attention.behind,
                  attention.causal ? 0 : attention.ahead,
                  attention.unmasked_query,
                  attention.past,
                  attention.pasts,
                  attention.window,
                  attention.sinks,
                  attention.shown,
                  shown_strides[1],
                  static_cast<int>(attention.stage)})
      .arguments({attention.zeroed == gpu::Attention::Zeroed::None, attention.zeroed == gpu::Attention::Zeroed::All});
  over_lines(*this, call, {shape, 3}, 2);
}

void StepRecorder::rotate(const gpu::Heads& x, const gpu::Rotation& rotation, const gpu::Heads& y) {
  const Walk walk = rotation.walk(x, y);
  over_spans(*this,
             kernel("rotary.cl", "rotate_heads")
                 .type("X", x.view.tensor.type)
                 .type("Y", y.view.tensor.type)
                 .type("C", rotation.cos.type)
                 .type("I", type_or(rotation.positions.tensor, ElementType::Int64))
                 .arguments({x.view.tensor, x.view.offset, y.view.tensor, y.view.offset, rotation.cos, rotation.sin,
                             rotation.rows(), rotation.cos.shape.back(), rotation.positions.tensor, walk.table(),
                             walk.count(), x.shape[3], rotation.pairs, rotation.interleaved, Fault{rotation.fault()}}),
             walk.count(), x.shape[3]);
}

void StepRecorder::find_cache_lengths(const gpu::CacheLengths& use) {
  kernel("cache.cl", "find_cache_use")
      .type("I", use.last_keys.type)
      .arguments({use.last_keys, use.starts.size(), use.fresh, use.total, use.held, use.starts, use.ends,
                  Fault{std::string(gpu::CacheLengths::fault)}})
      .over_elements({use.starts.size()});
}

void StepRecorder::fill_cache(const Operand& past, const gpu::Heads& fresh, const Operand& starts,
                              const Operand& cache) {
  const Sizes& shape = cache.shape;
  const int64_t rows = ops::count_of(shape, 0, 3);
  over_spans(*this,
             kernel("cache.cl", "fill_cache")
                 .bits("T", cache.type)
                 .arguments({past, past ? past.shape[2] : 0, fresh.view.tensor, fresh.view.offset, fresh.view.strides,
                             fresh.shape[2], starts, cache, rows, shape[1], shape[2], shape[3]}),
             rows, shape[3]);
}

}  // namespace onnxray::opencl
