#pragma once

#include "onnxray/inference.h"
#include "onnxray/results/cost.h"

namespace onnxray::analyses {

/// Fills in all of `cost`.
void count_costs(const Registry& registry, const Model& model, const ShapeInference& shapes, Cost& cost);

}  // namespace onnxray::analyses
