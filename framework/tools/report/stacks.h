#pragma once

#include "onnxray/flow/layers.h"
#include "report/diagram.h"

namespace onnxray::tools {

/// Makes one box of each stack of layers. So it does of the inputs and of the outputs that only a stack has, as its
/// caches, and of the work that is done once for all its layers, as a mask. False if no stack is worth a box.
bool fold_stacks(Diagram& diagram, std::span<const LayerStack> stacks);

}  // namespace onnxray::tools
