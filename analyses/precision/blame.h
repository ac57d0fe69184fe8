#pragma once

// Questions to a range rule that tell what float16 is to blame for. The answers are no proved bounds.

#include "precision/rule_call.h"

namespace onnxray::analyses {

/// The ranges of a node's outputs, without the infinities that float gives as well: those at a pole, as Log has at 0,
/// and those of a reduction over nothing.
std::vector<std::optional<ValueRange>> finite_outputs(const Node& node, const Operator& definition,
                                                      const ShapeInference& shapes,
                                                      const std::vector<ValueRange>& inputs,
                                                      const std::vector<TensorPtr>& contents = {});

/// The position of an input that is never 0 but can be in float16, if that makes an output of the node infinite.
std::optional<size_t> find_fatal_underflow(const Node& node, const Operator& definition, const ShapeInference& shapes,
                                           const std::vector<ValueRange>& inputs);

/// The least magnitude in `range`.
inline double least_magnitude(const ValueRange& range) { return std::max({range.low, -range.high, 0.0}); }

}  // namespace onnxray::analyses
