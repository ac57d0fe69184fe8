// Images with their channels last: copying into that layout, and depthwise convolution and pooling in it.

#include "operators/images.h"

#include <algorithm>

#include "operators/tiles.h"

namespace onnxray::opencl {
namespace {

/// Launches a kernel of stage.cl that takes up to so many iterations for a place.
void over_places(const StepRecorder& step, KernelCall& call, const gpu::Staging& staging, int64_t iterations,
                 const std::vector<Argument>& more = {}) {
  // Planes are read a cache line at a time, if that is allowed.
  const int64_t least_span = std::clamp<int64_t>(most_iterations / iterations, 1, 16);
  const int64_t span = step.device().is_cpu ? std::max(8192 / iterations, least_span) : 1;
  const bool is_last = staging.has_channels_last();
  call.type("X", staging.x.type)
      .arguments({staging.channels, staging.height, staging.width, staging.top, staging.left, staging.padded_height,
                  staging.padded_width, is_last ? staging.channels : 1, is_last ? 1 : staging.height * staging.width,
                  span})
      .arguments(more)
      .over_tasks({parts_of(staging.padded_width, span), staging.padded_height, staging.images});
}

/// Launches a kernel of channels_last.cl, whose next parameters are `WINDOW`.
void over_window(StepRecorder& step, KernelCall& call, const ops::Window& window, int64_t images, int64_t channels) {
  const bool is_cpu = step.device().is_cpu;
  const ops::WindowAxis& down = window[0];
  const ops::WindowAxis& across = window[1];
  // The taps of one launch. A work item may get two slabs of channels.
  constexpr int64_t most_taps = most_iterations / 2;
  const int64_t wide = std::clamp<int64_t>(across.taps, 1, most_taps - 2);
  const int64_t tall = std::clamp<int64_t>(down.taps, 1, most_taps / (wide + 2));
  const int64_t vectors = std::clamp<int64_t>(most_taps / (tall * (wide + 2) + 4), 1, 512);
  const int64_t slab = 16 * vectors;
  const int64_t span = std::max<int64_t>(vectors / parts_of(channels, 16), 1);
  const Sizes all = {images, down.places, across.places, 16 * parts_of(channels, 16)};
  const Operand carried = tall < down.taps || wide < across.taps ? step.scratch(ElementType::Float, all) : Operand();
  call.define("LANES", is_cpu ? 16 : 1).arguments({channels, span, slab, carried});
  const auto arguments_for = [](const ops::WindowAxis& axis, int64_t first, int64_t count) -> std::vector<Argument> {
    return {axis.image, axis.places, axis.taps, axis.stride, axis.dilation, axis.pad_begin, first, first + count};
  };
  const int64_t on_a_line =
      is_cpu ? parts_of(across.places, span) * std::max<int64_t>(channels / slab, 1) : across.places * channels;
  for (int64_t top = 0; top == 0 || top < down.taps; top += tall) {
    for (int64_t left = 0; left == 0 || left < across.taps; left += wide) {
      KernelCall(call)
          .arguments(arguments_for(down, top, tall))
          .arguments(arguments_for(across, left, wide))
          .over_tasks({on_a_line, down.places, images});
    }
  }
}

}  // namespace

Operand StepRecorder::stage(const gpu::Staging& staging) {
  const Sizes shape = {staging.images, staging.padded_height, staging.padded_width, staging.channels};
  const bool is_ready = staging.is_ready();
  Operand staged = is_ready ? staging.x.reshaped(shape) : scratch(ElementType::Float, shape);
  over_places(*this, kernel("stage.cl", "stage").only_if(!is_ready).arguments({staging.x, staged}), staging,
              staging.channels + 1);
  return staged;
}

// Pairs of shorts. Each group's channels are padded to whole pairs.
Operand StepRecorder::stage_bytes(const gpu::Staging& staging, int64_t groups, const Operand& zero) {
  const int64_t pairs = groups * parts_of(staging.channels / groups, 2);
  Operand staged = scratch(ElementType::Int32, {staging.images, staging.padded_height, staging.padded_width, pairs});
  over_places(*this, kernel("stage.cl", "stage_bytes").arguments({staging.x, staged}), staging, 2 * pairs + 4 * groups,
              {groups, zero});
  return staged;
}

void StepRecorder::convolve_depthwise(const gpu::Depthwise& convolution, const gpu::Epilogue& epilogue) {
  const auto& [x, weights, window, result, strides] = convolution;
  KernelCall call = kernel("channels_last.cl", "depthwise");
  add_epilogue(call.type("X", x.type).arguments({x, weights}), epilogue, result);
  over_window(*this, call.arguments({strides.image, strides.place, strides.column}), window, x.shape[0], x.shape[3]);
}

void pool_channels_last(StepRecorder& step, const gpu::Pooling& pooling) {
  const bool is_maximum = pooling.kind == gpu::Pooling::Kind::Largest;
  const ops::Window& window = pooling.window;
  KernelCall call = step.kernel("channels_last.cl", "pool");
  call.type("X", pooling.x.type)
      .type("C", pooling.y.type)
      .define("ACTIVATION", "x")
      .define("IS_MAXIMUM", is_maximum ? 1 : 0)
      .arguments({pooling.x, pooling.y, pooling.kind == gpu::Pooling::Kind::PaddedMean,
                  window[0].image + window[0].pad_end, window[1].image + window[1].pad_end,
                  is_maximum ? lowest_of(pooling.y.type) : 0});
  over_window(step, call, window, pooling.planes, pooling.channels);
}

}  // namespace onnxray::opencl
