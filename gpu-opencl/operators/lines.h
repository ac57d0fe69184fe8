#pragma once

// Work on each line along one axis of a tensor, which is seen as [outer, length, inner].

#include "operators/strided.h"

namespace onnxray::opencl {

/// Launches a kernel that starts with `BEGIN_LINE` (lines.cl), and passes `JOIN` so many times. Appends the arguments
/// for its parameters `LINES`. With `whole_lines`, a chunk never holds two elements of one line.
void over_lines(StepRecorder& step, KernelCall& call, const ops::AxisSplit& lines, int64_t joins,
                bool whole_lines = false);

}  // namespace onnxray::opencl
