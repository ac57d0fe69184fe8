#pragma once

// The memory that a run needs beside the arena.

#include "memory/measure.h"
#include "onnxray/registry.h"
#include "onnxray/results/memory_plan.h"

namespace onnxray::analyses {

/// Sets the plan's `weight_bytes`, `input_bytes`, `outside_bytes` and `uncounted`, from its order and placements.
void count_footprint(const Registry& registry, const Model& model, const Shapes& shapes, const Liveness& liveness,
                     Measurer& measurer, MemoryPlan& plan);

}  // namespace onnxray::analyses
