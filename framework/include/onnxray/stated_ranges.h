#pragma once

#include "onnxray/inference.h"
#include "onnxray/options.h"
#include "onnxray/range_context.h"

namespace onnxray {

/// What the numbers of some inputs can be.
using StatedRanges = std::map<const Value*, ValueRange>;

/// All that an integer or bool type holds; no bounds for other types.
ONNXRAY_API ValueRange range_of_type(ElementType type);
/// The element type of a tensor, or of the tensors in a sequence or optional.
ONNXRAY_API ElementType innermost_element_type(const Type& type);

/// Reads an option such as `{image: "0:1", mask: "1"}`. Throws Error, naming the input, for a range that does not fit.
ONNXRAY_API StatedRanges read_stated_ranges(const TextMap& texts, const Graph& graph, const ShapeInference& shapes);

}  // namespace onnxray
