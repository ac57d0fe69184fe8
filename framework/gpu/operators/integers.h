#pragma once

// What products and convolutions of bytes share.

#include "onnxray/gpu/recorder.h"

namespace onnxray::gpu {

/// The zero points of a node whose inputs 0 and 1 are the bytes.
struct ZeroPoints {
  Operand x;
  Operand w;
};

/// Of IntegerLinear and IntegerConv.
ZeroPoints fused_zero_points(const Recorder& step);
Epilogue fused_integer_epilogue(Recorder& step);

}  // namespace onnxray::gpu
