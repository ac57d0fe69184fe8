#pragma once

#include "operators/lines.h"

namespace onnxray::opencl {

/// `y = (sum - mean) / sqrt(variance + epsilon) * scale + shift` for each block of the axes from `axis` on, where
/// `sum = x + skip + bias`. Any operand but `x` may be omitted, and `y` may be the memory of `x`.
struct LayerNorm {
  Operand x;
  size_t axis;
  bool centered = true;  ///< otherwise the mean is taken to be 0
  float epsilon = 0;
  Operand skip = {};   ///< whole blocks, which are repeated
  Operand bias = {};   ///< one block
  Operand scale = {};  ///< this and `shift` broadcast to `x`
  Operand shift = {};

  Operand y = {};
  Operand sum = {};
  Operand mean = {};
  Operand inverse_deviation = {};
};

void normalize_layers(StepRecorder& step, const LayerNorm& norm);

}  // namespace onnxray::opencl
