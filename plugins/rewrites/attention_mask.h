#pragma once

#include "node_writer.h"

namespace onnxray::rewrites {

/// All that is done to attention's scores on their way to the Softmax, as one term that is added to them.
class AttentionMask {
 public:
  /// Follows `logits` back through sums, and through selections of a hugely negative number, to a value that passes
  /// `is_scores`.
  static std::optional<AttentionMask> find(const RewriteContext& context, const Value* logits,
                                           const std::function<bool(const Value*)>& is_scores, int depth = 0);

  [[nodiscard]] const Value* scores() const { return scores_; }
  [[nodiscard]] bool is_empty() const { return steps_.empty(); }
  /// It has four axes.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Value* write(const NodeWriter& add) const;
  /// Whether a Where takes part. A sum does the same only to scores that are finite, and not huge.
  [[nodiscard]] bool selects() const;
  /// Attention gives zeros for a row that is -inf throughout, where Softmax gives NaN, and in ONNX Runtime also for one
  /// of the lowest float, where Softmax gives equal shares. Returns a mask with which such rows come out as before.
  /// `mask` is not empty.
  [[nodiscard]] const Value* keep_hidden_rows(const NodeWriter& add, const Value* mask) const;

  /// How low the elements of a tensor may be.
  struct LowerBound {
    float finite = 0;  ///< no finite one is less
    bool has_infinity = false;
  };

 private:
  struct Step {
    const Node* node;
    size_t side;  ///< the input that has the scores
  };
  bool append(const RewriteContext& context, const Step& step);

  const Value* scores_ = nullptr;
  std::vector<Step> steps_;
  Shape shape_ = {1, 1, 1, 1};
  size_t rank_ = 0;
  LowerBound bound_;
};

}  // namespace onnxray::rewrites
