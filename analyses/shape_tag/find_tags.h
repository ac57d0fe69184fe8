#pragma once

#include "onnxray/registry.h"
#include "onnxray/results/shape_tags.h"
#include "onnxray/results/shapes.h"

namespace onnxray::analyses {

/// Tags every value and node of the model. `shapes`, which may be null, keeps tags away from what is plainly data.
ShapeTags find_tags(const Registry& registry, const Model& model, const Shapes* shapes);

}  // namespace onnxray::analyses
