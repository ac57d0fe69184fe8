#pragma once

#include "onnxray/registry.h"

namespace onnxray::ops::microsoft {

/// Adds cost rules to the operators of all families, so it comes after them.
void register_costs(Registry& registry);

}  // namespace onnxray::ops::microsoft
