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
  const int64_t span = std::max<int64_t>(8192 / channels, 1);
  call.define("LANES", is_cpu ? 16 : 1).arguments({channels});
  for (const ops::WindowAxis& axis : window) {
    call.arguments({axis.image, axis.places, axis.taps, axis.stride, axis.dilation, axis.pad_begin});
  }
  call.arguments({span});
  return {is_cpu ? parts_of(window[1].places, span) : window[1].places * channels, window[0].places, images};
}

}  // namespace onnxray::opencl
