#include "operators/images.h"

#include <algorithm>

namespace onnxray::opencl {
namespace {

bool has_channels_last(const Staging& staging) {
  return staging.is_channels_last || staging.channels == 1 || staging.height * staging.width == 1;
}

/// Launches a kernel of stage.cl that takes up to so many iterations for a place.
void over_places(const StepRecorder& step, KernelCall& call, const Staging& staging, int64_t iterations,
                 const std::vector<Argument>& more = {}) {
  // Planes are read a cache line at a time, if that is allowed.
  const int64_t least_span = std::clamp<int64_t>(most_iterations / iterations, 1, 16);
  const int64_t span = step.device().is_cpu ? std::max(8192 / iterations, least_span) : 1;
  const bool is_last = has_channels_last(staging);
  call.type("X", staging.x.type)
      .arguments({staging.channels, staging.height, staging.width, staging.top, staging.left, staging.padded_height,
                  staging.padded_width, is_last ? staging.channels : 1, is_last ? 1 : staging.height * staging.width,
                  span})
      .arguments(more)
      .over_tasks({parts_of(staging.padded_width, span), staging.padded_height, staging.images});
}

}  // namespace

Operand staged_floats(StepRecorder& step, const Staging& staging) {
  const Sizes shape = {staging.images, staging.padded_height, staging.padded_width, staging.channels};
  const bool is_ready =
      has_channels_last(staging) && staging.padded_height == staging.height && staging.padded_width == staging.width;
  Operand staged = is_ready ? staging.x.reshaped(shape) : step.scratch(ElementType::Float, shape);
  over_places(step, step.kernel("stage.cl", "stage").only_if(!is_ready).arguments({staging.x, staged}), staging,
              staging.channels + 1);
  return staged;
}

Operand staged_pairs(StepRecorder& step, const Staging& staging, int64_t groups, const Operand& zero) {
  const int64_t pairs = groups * parts_of(staging.channels / groups, 2);
  Operand staged =
      step.scratch(ElementType::Int32, {staging.images, staging.padded_height, staging.padded_width, pairs});
  over_places(step, step.kernel("stage.cl", "stage_bytes").arguments({staging.x, staged}), staging,
              2 * pairs + 4 * groups, {groups, zero});
  return staged;
}

Sizes planar_sizes(Sizes shape, bool is_channels_last) {
  if (is_channels_last) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

ops::Window with_two_axes(ops::Window window) {
  if (window.size() == 1) window.insert(window.begin(), {1, 1, 1, 1, 1, 0, 0});
  return window;
}

Sizes add_window(const StepRecorder& step, KernelCall& call, const ops::Window& window, int64_t images,
                 int64_t channels) {
  const bool is_cpu = step.device().is_cpu;
  const int64_t each_vector = window[0].taps * (window[1].taps + 2) + 4;
  const int64_t vectors = std::clamp<int64_t>(most_iterations / 2 / each_vector, 1, 512);
  const int64_t slab = 16 * vectors;
  const int64_t span = std::max<int64_t>(vectors / parts_of(channels, 16), 1);
  call.define("LANES", is_cpu ? 16 : 1).arguments({channels});
  for (const ops::WindowAxis& axis : window) {
    call.arguments({axis.image, axis.places, axis.taps, axis.stride, axis.dilation, axis.pad_begin});
  }
  call.arguments({span, slab});
  return {
      is_cpu ? parts_of(window[1].places, span) * std::max<int64_t>(channels / slab, 1) : window[1].places * channels,
      window[0].places, images};
}

}  // namespace onnxray::opencl
