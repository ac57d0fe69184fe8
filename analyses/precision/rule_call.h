#pragma once

#include "onnxray/inference.h"
#include "onnxray/operator.h"
#include "onnxray/range_context.h"

namespace onnxray::analyses {

/// What `dim` can be under the facts of `graph`.
ValueRange range_of_dim(const ShapeInference& shapes, const Graph& graph, const Dim& dim);

/// One run of a node's range rule.
class RuleCall final : public RangeContext {
 public:
  /// `inputs` has a range for each input. `contents` has those that are fixed, and null for the others.
  RuleCall(const Node& node, const Operator& definition, const ShapeInference& shapes, std::vector<ValueRange> inputs,
           std::vector<TensorPtr> contents);

  /// The exact bounds on each output, where the rule gives some. A view needs no rule.
  std::vector<std::optional<ValueRange>> run();
  /// Has the rule take each size as at least 1.
  void exclude_empty_axes() { least_size_ = 1; }
  /// Whether the rule gave NaN for a bound, as it does for inputs outside its function's domain.
  [[nodiscard]] bool gave_nan() const { return gave_nan_; }

  [[nodiscard]] ValueRange input(size_t index) const override;
  [[nodiscard]] const Tensor* constant(size_t index) const override;
  [[nodiscard]] const Type& input_type(size_t index) const override { return type_of(node().input(index)); }
  [[nodiscard]] const Type& output_type(size_t index) const override { return type_of(node().output(index)); }
  [[nodiscard]] ValueRange size_range(const Dim& size) const override;
  void set_output(size_t index, ValueRange range) override;

 private:
  [[nodiscard]] const Type& type_of(const Value* value) const;

  const ShapeInference& shapes_;
  std::vector<ValueRange> inputs_;
  std::vector<TensorPtr> contents_;
  std::vector<std::optional<ValueRange>> outputs_;
  double least_size_ = 0;
  bool gave_nan_ = false;
};

/// Bounds on what `type` stores for exact results in `exact`.
ValueRange stored_range(ValueRange exact, ElementType type);

}  // namespace onnxray::analyses
