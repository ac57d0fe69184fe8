#pragma once

// The range rules of ai.onnx, which are added to operators that the other families have defined.

#include "onnxray/opkit/ranges.h"

namespace onnxray::ops {

void bound_elementwise(Registry& registry);
void bound_layers(Registry& registry);
void bound_movement(Registry& registry);
void bound_sums(Registry& registry);

}  // namespace onnxray::ops
