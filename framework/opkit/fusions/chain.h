#pragma once

#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/fusions.h"

namespace onnxray::fusion {

/// Whether it is a float tensor of known rank.
bool is_ranked_float(const RewriteContext& context, const Value* value);
/// Whether it is a tensor of int8 or uint8.
bool holds_bytes(const RewriteContext& context, const Value* value);
/// The sizes of a constant that is not empty.
std::optional<Sizes> weight_sizes(const RewriteContext& context, const Value* value);
/// ONNX's Transpose, or else the fused one.
OpName transpose_operator(const RewriteContext& context);
/// The activation that the node computes, if the fusions take it.
std::optional<ops::FusedActivation> activation_of(const RewriteContext& context, const Node& node);

/// Notes on `node` that it stands for `other`, so that errors can name that node as the file has it.
void inherit_origin(Node& node, const Node& other);

/// Follows a node's result through the nodes that a fused operator can do as well. Each `take_` moves on past those
/// of its kind that come next and alone read the result so far, unless that would change rounding that matters.
class Chain {
 public:
  /// The result of `start` is a tensor of known rank, with `channels` elements on `axis`.
  Chain(const RewriteContext& context, const RoundingGuard& rounding, const Node& start, size_t axis, int64_t channels);

  [[nodiscard]] const Node& last() const { return *last_; }
  /// The only reader of the result so far, if it is this operator.
  [[nodiscard]] const Node* next(const OpName& op) const;
  void take(const Node& node) { last_ = &node; }

  /// The elements of a constant that has one for each channel or one for all, and broadcasts along the axis.
  [[nodiscard]] std::optional<std::vector<double>> per_channel(const Value* value) const;
  /// Adds a constant vector, or null, to the shift. False if it is none.
  bool add_bias(const Value* bias);
  /// Says that a kernel may multiply the scale into these weights, which have the channels on their first axis.
  void scales_weights(const Value* weights) { weights_ = weights; }
  /// Folds it into the scale and shift. False if it is in training, has parameters that are not constant, or would
  /// lose precision.
  bool add_batch_normalization(const Node& node);

  void take_shifts();
  void take_scales_and_shifts();
  void take_residual();
  void take_activation();

  /// New constants; null for a scale or shift that does nothing, unless it is `needed`.
  [[nodiscard]] const Value* scale(bool needed = false) const;
  [[nodiscard]] const Value* shift(bool needed = false) const;
  [[nodiscard]] const Value* residual() const { return residual_; }

  /// Turns the last node into the fused operator, under the name of the first, and removes the others. Returns true.
  [[nodiscard]] bool finish(std::string_view op_type, const std::vector<ValueRef>& inputs,
                            std::vector<Attribute> attributes) const;

 private:
  bool take_shift();
  bool take_scale();
  /// Multiplies the scale and shift by `factors` and adds `terms`, unless float cannot hold a result in full.
  bool fold(const std::vector<double>& factors, const std::vector<double>& terms);
  [[nodiscard]] const Value* vector_of(const std::vector<double>& elements, std::string_view role) const;

  const RewriteContext* context_;
  const RoundingGuard* rounding_;
  const Node* first_;
  const Node* last_;
  size_t axis_;
  std::vector<double> scale_;
  std::vector<double> shift_;
  const Value* weights_ = nullptr;
  const Value* residual_ = nullptr;
  std::optional<ops::FusedActivation> activation_;
};

}  // namespace onnxray::fusion
