#pragma once

#include "runtime/step.h"

namespace onnxray::opencl {

void pool_channels_last(StepRecorder& step, const gpu::Pooling& pooling);

}  // namespace onnxray::opencl
