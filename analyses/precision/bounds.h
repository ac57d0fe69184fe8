#pragma once

#include "onnxray/inference.h"
#include "onnxray/results/precision.h"

namespace onnxray::analyses {

/// What the graph and the weights alone give: the parts of Precision of the same names.
struct Bounds {
  ValueMap<ValueRange> possible;
  std::vector<Precision::Finding> findings;  ///< not yet described, sorted or joined
  std::vector<const Node*> without_rule;
  /// For a value that may hold infinities in float too, as a mask or a logarithm does: the range of its other numbers.
  ValueMap<std::optional<ValueRange>> finite;
  std::vector<Diagnostic> warnings;
};

/// Passes ranges forward through every graph of `model`, starting with those stated for some of its inputs.
Bounds find_bounds(const Registry& registry, const Model& model, const ShapeInference& shapes,
                   const std::map<const Value*, ValueRange>& stated);

}  // namespace onnxray::analyses
