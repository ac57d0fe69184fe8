#pragma once

#include "onnxray/inference.h"

namespace onnxray::inference {

/// Conditions that say what `demands` say, as few and as plain as can be found. `demands` are in the order of the
/// nodes.
std::vector<Requirement> simplified_requirements(const std::vector<Requirement>& demands);

}  // namespace onnxray::inference
