#include "operators/images.h"

#include <algorithm>

namespace onnxray::opencl {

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
