#pragma once

#include "cpu/operators/image.h"
#include "cpu/operators/loops.h"

namespace onnxray::cpu {

/// A convolution's weights, with the scale of each filter.
struct Filters {
  explicit Filters(StepBuilder& node)
      : weights(node.take(1)),
        scales(node.constant<float>(2)),
        count(weights.shape()[0]),
        channels(weights.shape()[1]),
        taps(element_count(ops::spatial(weights.shape()))) {
    scales.resize(count, 1);
  }

  /// Writes some filters side by side, in lines of `width` that go by tap and then by channel.
  /// `spare` has room for as much, and the filling is left as it is.
  void arrange(const Kernels& kernels, int64_t first, int64_t columns, int64_t width, float* target,
               float* spare) const {
    const int64_t lines = channels * taps;
    kernels.transpose(weights.data() + 4 * first * lines, lines, columns, lines, spare, width);
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        combine(kernels, Operation::Mul, spare + (channel * taps + tap) * width, scales.data() + first,
                target + (tap * channels + channel) * width, columns);
      }
    }
  }

  Weights weights;
  std::vector<float> scales;
  int64_t count;
  int64_t channels;  ///< of a group
  int64_t taps;
};

}  // namespace onnxray::cpu
