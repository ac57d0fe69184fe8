#pragma once

#include "onnxray/registry.h"

namespace onnxray::ops {

/// Adds cost rules to the operators of all families, so it comes after them. Those of control flow have their own.
void register_costs(Registry& registry);

}  // namespace onnxray::ops
