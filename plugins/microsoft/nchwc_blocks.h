#pragma once

#include "onnxray/node_context.h"

namespace onnxray::ops::microsoft {

// A block of com.microsoft.nchwc is as wide as the vectors of the processor that optimized the model.
inline constexpr int64_t narrow_block = 8;
inline constexpr int64_t wide_block = 16;

/// The size of the blocks if the model shows it, or else 0. No attribute records it.
int64_t shown_block_size(const Model& model);
/// That size, or else the one that ONNX Runtime takes on this processor, or else 0.
int64_t block_size(const Model& model);

}  // namespace onnxray::ops::microsoft
