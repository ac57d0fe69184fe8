#pragma once

#include "onnxray/tools/why.h"

namespace onnxray::tools {

std::vector<Link> shape_chain(const Registry& registry, const Shapes& shapes, const Value& value);

/// The symbols in the shape of a tensor, or of the tensors in a container.
std::vector<Dim> symbols_in(const Type& type);
/// The shape of a tensor, or of the tensors in a container; null if the rank is unknown.
const Shape* innermost_shape(const Type& type);

/// What may have been handed to `value` across the border of a subgraph.
std::vector<const Value*> handed_to(const Registry& registry, const Value& value);

}  // namespace onnxray::tools
