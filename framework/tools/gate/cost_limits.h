#pragma once

#include "onnxray/gate.h"

namespace onnxray::tools {

/// Each of the gate's limits on cost that the model is not proved to keep.
std::vector<Gate::Failure> cost_failures(const Gate& gate, Analyses& analyses);

}  // namespace onnxray::tools
