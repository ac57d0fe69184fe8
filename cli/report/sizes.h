#pragma once

#include "onnxray/results/shapes.h"

namespace onnxray::cli {

/// A typical size for each named input dimension, which meets the model's requirements if such are found.
/// A dimension with an upper limit in `given` takes that limit.
Bindings typical_sizes(const Model& model, const Shapes& shapes, const DimRanges& given);

}  // namespace onnxray::cli
