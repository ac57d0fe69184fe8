#pragma once

#include "cpu/runtime/step.h"
#include "onnxray/backend.h"

namespace onnxray::cpu {

using ModelRewrite = std::function<void(Model&, const AnalysisSettings&)>;

/// Plans the model as `rewrite` leaves it, and adds what the kernels need. It packs no weight.
Footprint estimate_session(const BackendContext& context, const StepMakers& table, const ModelRewrite& rewrite);

}  // namespace onnxray::cpu
