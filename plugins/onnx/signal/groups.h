#pragma once

// The operators on sound and pictures. Each file of this folder defines one group.

#include "onnxray/plugin.h"

namespace onnxray::ops::signals {

void register_filters(Registry& registry);
void register_image_decoder(Registry& registry);
void register_transforms(Registry& registry);

/// The size that a scalar input gives.
inline Dim size_from(ShapeContext& node, size_t input) {
  return node.input(input).has_rank() ? node.input(input).integer() : node.data_dependent();
}

}  // namespace onnxray::ops::signals
