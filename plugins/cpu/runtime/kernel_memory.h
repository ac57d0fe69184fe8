#pragma once

#include "cpu/runtime/step.h"
#include "onnxray/analysis.h"
#include "onnxray/backend.h"

namespace onnxray::cpu {

/// What the kernels of a rewritten model need beyond its memory plan: larger and repeated weights, copies of the
/// results, and scratch space on one thread. It goes by sizes alone, so it is an estimate.
Footprint kernel_memory(Analyses& analyses, const StepMakers& table, bool allows_winograd);

}  // namespace onnxray::cpu
