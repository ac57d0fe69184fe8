#pragma once

// What this domain's attention operators share. Scores are [batch, heads, queries, keys], and caches are
// [batch, heads, length, head size].

#include <array>

#include "onnxray/opkit/attention.h"
#include "onnxray/plugin.h"

namespace onnxray::ops::microsoft {

/// Declares num_heads, scale, unidirectional and mask_filter_value.
OperatorBuilder with_masking_attributes(OperatorBuilder definition);

/// Requires that an input, if present, is a padding mask for scores of this shape: the keys' ends, their ends and
/// starts, or marks for each key or for each query and key.
void require_padding_mask(ShapeContext& node, size_t input, const Shape& scores);
/// Requires that an input, if present, can be added to scores of this shape.
void require_score_bias(ShapeContext& node, size_t input, const Shape& scores);

/// Requires that the input `cosines` and the next are rotary tables for heads of this size.
void require_rotary_tables(ShapeContext& node, size_t cosines, const Dim& head_size);
/// Those tables, with `rotary_interleaved`.
Rotary rotary_tables(const KernelContext& node, size_t cosines);

/// The queries, keys and values, split into num_heads and kv_num_heads heads. They are inputs 0 to 2, or all in
/// input 0. Without an axis for it, the batch is 1. Keys without values stand for those too.
std::array<Tensor, 3> grouped_heads(const KernelContext& node);

/// The attribute `scale`, unless it is absent or 0.
std::optional<double> score_scale(const NodeContext& node);
/// Applies the padding mask and the bias in these inputs, and `unidirectional` for queries that follow `past` keys.
/// The last query sees all keys, even if there are more than that.
void mask_scores(AttentionScores& scores, const KernelContext& node, size_t mask, size_t bias, int64_t past);

/// Writes `fresh` into `cache`, for each batch entry from its position in `starts` on. Throws Error unless it fits.
void write_into_cache(Tensor cache, const Tensor& fresh, const Sizes& starts);
/// A copy of `tensor` in another element type.
Tensor converted(const Tensor& tensor, ElementType type);

}  // namespace onnxray::ops::microsoft
