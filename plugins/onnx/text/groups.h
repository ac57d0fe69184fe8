#pragma once

// The operators on text. Each file of this folder defines one group.

#include "onnxray/plugin.h"

namespace onnxray::ops::text {

void register_normalizer(Registry& registry);
void register_strings(Registry& registry);
void register_tf_idf(Registry& registry);

/// Fails unless the input holds strings.
void require_strings(const ShapeContext& node, size_t input);

}  // namespace onnxray::ops::text
