#pragma once

#include "onnxray/registry.h"

namespace onnxray::tools {

/// The values that differ from run to run.
ValueMap<bool> random_values(const Registry& registry, const Model& model);

}  // namespace onnxray::tools
