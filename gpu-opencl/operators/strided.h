#pragma once

// Launching the kernels that loop by `EACH_SPAN` (walk.cl).

#include "runtime/step.h"

namespace onnxray::opencl {

void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns);
/// For one that loops up to so many times for each element. Its last parameter is `long span_elements`.
void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns, int64_t iterations_each);

}  // namespace onnxray::opencl
