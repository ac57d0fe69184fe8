#pragma once

// The blocks that a graph repeats, such as the layers of a transformer.

#include "onnxray/model.h"

namespace onnxray {

class Registry;

struct Layer {
  /// What the names of its nodes start with, as `/encoder/layer.3`, if that tells it from the others; or empty.
  std::string name;
  /// In the graph's order, with the constants, shape arithmetic and masks that it alone uses.
  std::vector<const Node*> nodes;
  /// The one that hands its result to the next layer.
  const Node* last;
};

/// Two or more layers, each of which works on the result of the one before.
using LayerStack = std::vector<Layer>;

/// The stacks in the main graph, from its inputs to its outputs. No node is in two layers.
///
/// The layers of a stack take the data through the same operators, with the same attributes and the same shapes of
/// weights. Their side work may differ. Names and the order in the file play no part, and no shape is inferred.
ONNXRAY_API std::vector<LayerStack> find_layers(const Registry& registry, const Model& model);

}  // namespace onnxray
