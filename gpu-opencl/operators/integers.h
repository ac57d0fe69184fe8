#pragma once

// What products and convolutions of bytes share.

#include "operators/tiles.h"

namespace onnxray::opencl {

/// The zero points of a node whose inputs 0 and 1 are the bytes.
struct ZeroPoints {
  Operand x;
  Operand w;
};

/// Of IntegerLinear and IntegerConv.
ZeroPoints fused_zero_points(const StepRecorder& step);
Epilogue fused_integer_epilogue(StepRecorder& step);

}  // namespace onnxray::opencl
