#pragma once

#include "onnxray/registry.h"
#include "onnxray/results/inplace.h"
#include "onnxray/results/shapes.h"

namespace onnxray::analyses {

/// Finds the nodes that can run in place, in every graph. Without `shapes`, those are only views.
/// With `overwrite_inputs`, the main graph's inputs that have no initializer count as intermediates.
InPlace find_reuses(const Registry& registry, const Model& model, const Shapes* shapes, bool overwrite_inputs);

}  // namespace onnxray::analyses
