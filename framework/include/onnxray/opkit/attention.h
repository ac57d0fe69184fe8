#pragma once

// The steps of scaled dot-product attention. Queries, keys and values are [batch, heads, length, head size],
// of any real type.

#include <functional>
#include <optional>

#include "onnxray/shape_context.h"

namespace onnxray::ops {

/// The size of one of `heads` heads that are packed into `hidden`. Requires that they divide it.
ONNXRAY_API Dim head_size_of(ShapeContext& node, const Dim& hidden, int64_t heads);
/// Requires that each head of the keys serves equally many heads of the queries.
ONNXRAY_API void require_grouped_heads(ShapeContext& node, const Dim& query_heads, const Dim& key_heads);

/// Whether com.microsoft's attention operators take a padding mask of this shape for none: it has a single column.
inline bool is_ignored_mask(const Sizes& shape) { return shape.size() == 2 && shape[1] == 1; }

/// Any other padding mask of theirs: the keys' ends, their ends and starts, or marks for each key or for each query
/// and key. It fits scores of [batch, heads, queries, keys].
class ONNXRAY_API PaddingMask {
 public:
  PaddingMask(const Tensor& mask, const Sizes& scores);

  [[nodiscard]] bool shows(int64_t batch, int64_t query, int64_t key) const {
    if (strides_.size() == 1) return key < numbers_[batch] && (starts_ == 0 || key >= numbers_[starts_ + batch]);
    return numbers_[batch * strides_[0] + (first_row_ + query) * query_stride_ + key * strides_.back()] > 0;
  }
  [[nodiscard]] bool varies_by_query() const { return query_stride_ != 0; }

 private:
  Sizes numbers_;
  Sizes strides_;
  int64_t starts_;
  int64_t query_stride_;
  int64_t first_row_;
};

/// [batch, length, heads * size] as [batch, heads, length, size].
ONNXRAY_API Tensor split_heads(const Tensor& packed, int64_t heads);
/// [batch, heads, length, size] as [batch, length, heads * size].
ONNXRAY_API Tensor merge_heads(const Tensor& split);
/// `past` followed by `fresh` along the length. They agree in type and in the other sizes.
ONNXRAY_API Tensor append_to_cache(const Tensor& past, const Tensor& fresh);

/// How much each query attends to each key. Call the steps that the operator has, in its order:
///
///     AttentionScores scores(query, key);
///     scores.add_bias(mask);
///     scores.softmax();
///     node.output(0).assign(merge_heads(scores.weigh(value)).to_vector<double>());
class ONNXRAY_API AttentionScores {
 public:
  /// The keys from `first` up to, but without, `end`. Both may lie outside the keys that there are.
  struct Visible {
    int64_t first;
    int64_t end;
  };

  /// The scaled dot products; by default the scale is 1 / sqrt(head size). Keys may have fewer heads than queries.
  AttentionScores(const Tensor& query, const Tensor& key, std::optional<double> scale = {});

  /// Squeezes the scores into (-limit, limit) by tanh. Does nothing unless `limit` is positive.
  void soft_cap(double limit);
  /// Adds a tensor that broadcasts to the scores. One of bools hides the keys where it is false.
  void add_bias(const Tensor& bias);
  /// Gives the score `hidden` to all other keys than `visible(batch, query)`: causal masks, local windows, padding.
  void keep_only(const std::function<Visible(int64_t, int64_t)>& visible,
                 double hidden = -std::numeric_limits<double>::infinity());
  /// Turns scores into weights; a query that sees no key gets zeros. `sinks` may hold one more score for each head,
  /// which takes its share of the weight.
  void softmax(const std::vector<double>& sinks = {});
  /// The weighted sums of the values, as doubles: [batch, query heads, queries, the values' head size].
  [[nodiscard]] Tensor weigh(const Tensor& value) const;

  /// The scores as they stand, as doubles: [batch, query heads, queries, keys]. They may be changed through it.
  [[nodiscard]] Tensor& tensor() { return scores_; }

 private:
  Tensor scores_;
};

/// Which keys the queries of ai.onnx's Attention see, by is_causal and the window sizes.
class ONNXRAY_API KeyWindow {
 public:
  /// Fails for a size that makes no sense.
  explicit KeyWindow(const NodeContext& node);

  /// For `AttentionScores::keep_only`, where the mask covers so many `keys`. `lengths` is nonpad_kv_seqlen, or empty.
  [[nodiscard]] std::function<AttentionScores::Visible(int64_t, int64_t)> over(int64_t queries, int64_t keys,
                                                                               std::optional<int64_t> past,
                                                                               Sizes lengths) const;

 private:
  int64_t behind_;
  int64_t ahead_;
};

/// The tables of a rotary embedding: a row of cosines and one of sines for each position.
struct ONNXRAY_API Rotary {
  Tensor cos;  ///< rows along the last axis, each of at least `pairs` elements
  Tensor sin;  ///< of the same shape
  /// How many pairs of elements turn, at the start of each head.
  int64_t pairs;
  /// Whether a pair is two neighbours, rather than one element from each half.
  bool interleaved;

  /// `heads` rotated, as doubles. `positions` has an entry for each batch and token; throws Error if one has no row.
  [[nodiscard]] Tensor apply(const Tensor& heads, const Sizes& positions) const;
};

}  // namespace onnxray::ops
