#pragma once

// Batches without padding: the tokens of all sequences follow each other, and an input lists where each one starts.

#include "onnxray/plugin.h"

namespace onnxray::ops::microsoft {

/// The number of sequences whose starts, and the end of the last, are in this input.
Dim packed_batch(ShapeContext& node, size_t input);
/// The elements of that input. Fails unless they rise from 0 to `tokens`.
Sizes packed_bounds(const KernelContext& node, size_t input, int64_t tokens);
/// The same for `batch` sequences of one length.
Sizes even_bounds(int64_t batch, int64_t tokens);

/// state_update_capacity: for how many tokens of a sequence a node can tell how they changed its state.
/// Requires that the input `counts` fits it.
int64_t update_capacity(ShapeContext& node, size_t counts, const Dim& batch);
/// For each sequence, how many of its first tokens are captured so.
Sizes captured_counts(const KernelContext& node, size_t counts, const Sizes& bounds);

}  // namespace onnxray::ops::microsoft
