#pragma once

#include "memory/workload.h"

namespace onnxray::analyses {

/// An order of the tasks with a low peak. It is their own order unless another has a lower one.
///
/// The tasks that write no buffer are set aside. The given order of the rest, and a few depth-first ones, are each
/// improved by `lower_peak`. Then those that only look at a buffer go as early as they can, and the others as late.
Indices schedule(const Workload& work);

}  // namespace onnxray::analyses
