#pragma once

#include "onnxray/results/shapes.h"

namespace onnxray::tools {

/// A typical size for each named input dimension, which meets the model's requirements if such are found.
/// A dimension with an upper limit in `given` takes that limit; the search for others starts at `largest` or below.
Bindings typical_sizes(const Model& model, const Shapes& shapes, const DimRanges& given, int64_t largest);

}  // namespace onnxray::tools
