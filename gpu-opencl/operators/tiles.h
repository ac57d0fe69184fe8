#pragma once

// Parts of the tiled product that other kernels use too. All strides and offsets count elements.

#include "runtime/step.h"

namespace onnxray::opencl {

/// Right factors in the order in which the kernel reads them.
struct Panels {
  Operand weights;
  int64_t columns;
  int64_t width;  ///< of a panel
  Sizes starts;   ///< of each factor
  int64_t panel_stride;
  int64_t row_stride;
  int64_t bits = 0;
  Operand steps = {};
  int64_t block = std::numeric_limits<int32_t>::max();
};

/// In panels of this width, a multiple of 16. Done once if the factors are constant.
Panels pack_floats(StepRecorder& step, const gpu::RightFactors& factors, int64_t width);

/// Adds the macros and arguments of kernels/epilogue.cl.
void add_epilogue(KernelCall& call, const gpu::Epilogue& epilogue, const Operand& result);

}  // namespace onnxray::opencl
