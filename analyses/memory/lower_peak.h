#pragma once

#include "memory/workload.h"

namespace onnxray::analyses {

/// Improves `order` until its peak is at `least_possible`, no move helps, or a fixed effort is spent. Returns the peak.
///
/// A buffer that is alive at the peak can be cleared away in two ways: by writing it after the peak, or by running its
/// last readers before. Such a move takes along the tasks that it must. If it only puts other buffers in the first
/// one's place, these are cleared away too. It is kept if fewer steps are then at the peak, and none above.
int64_t lower_peak(const Workload& work, Indices& order, int64_t least_possible);

}  // namespace onnxray::analyses
