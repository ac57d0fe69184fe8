#pragma once

#include "onnxray/results/shapes.h"

namespace onnxray::cli {

/// One step of how a shape came about.
struct Link {
  const Value* value;
  /// Whether the step is about the sizes that the value holds, as opposed to its shape.
  bool about_elements = false;
  /// For a run of nodes that change nothing: the value before it, and the nodes, last first.
  const Value* same_as = nullptr;
  std::vector<const Node*> run = {};
};

/// The steps that gave `value` its shape, each after those that it builds on. From each node, the chain follows just
/// enough inputs to account for the symbols; where there are none, it follows the data.
std::vector<Link> shape_chain(const Registry& registry, const Shapes& shapes, const Value& value);

/// The symbols in the shape of a tensor, or of the tensors in a container.
std::vector<Dim> symbols_in(const Type& type);
/// The shape of a tensor, or of the tensors in a container; null if the rank is unknown.
const Shape* innermost_shape(const Type& type);

/// What may have been handed to `value` across the border of a subgraph.
std::vector<const Value*> handed_to(const Registry& registry, const Value& value);

}  // namespace onnxray::cli
