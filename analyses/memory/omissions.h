#pragma once

// What a plan's total leaves out.

#include "memory/measure.h"
#include "onnxray/results/memory_plan.h"

namespace onnxray::analyses {

/// Sets the plan's `open_sizes`, from its `uncounted`.
void find_open_sizes(const Shapes& shapes, const Measurer& measurer, MemoryPlan& plan);

/// Adds the outputs of function calls to `uncounted`, for a plan in which no backend has counted their insides.
void leave_out_calls(const Model& model, const Shapes& shapes, MemoryPlan& plan);

/// A phrase for each sort of tensor that the total lacks, with what would get it counted.
std::vector<std::string> describe_uncounted(const Shapes& shapes, const MemoryPlan& plan);

}  // namespace onnxray::analyses
