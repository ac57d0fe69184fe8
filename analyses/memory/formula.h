#pragma once

#include "memory/storage.h"

namespace onnxray::analyses {

/// Sets the plan's `peak_formula` and `formula_is_exact`, for the order that `line` describes and the plan's `ranges`.
///
/// Each step has an expression for the bytes that are alive. Those that are the largest at some probed sizes make up
/// the formula, and each of the others is then proved to be no larger than one of them.
void find_peak_formula(const Storage& storage, const Timeline& line, const Measurer& measurer, const Shapes& shapes,
                       MemoryPlan& plan);

}  // namespace onnxray::analyses
