#pragma once

#include "onnxray/inference.h"
#include "onnxray/results/precision.h"

namespace onnxray::analyses {

/// What the graph and the weights alone give: the parts of Precision of the same names.
struct Bounds {
  ValueMap<ValueRange> possible;
  std::vector<Precision::Finding> findings;  ///< in the order of the graph, and not yet described
  std::vector<const Node*> without_rule;
  std::vector<Diagnostic> warnings;
};

/// Passes ranges forward through every graph of `model`, starting with those stated for some of its inputs.
Bounds find_bounds(const Registry& registry, const Model& model, const ShapeInference& shapes,
                   const std::map<const Value*, ValueRange>& stated);

}  // namespace onnxray::analyses
