#pragma once

#include "onnxray/element_context.h"

namespace onnxray::analyses {

/// What a constant's elements are at positions that are expressions. It knows a series, as a buffer of positions is,
/// and a triangle, as a stored causal mask is.
class ConstantPattern {
 public:
  /// Leaves large weights unread.
  explicit ConstantPattern(const StoredTensor& content);

  [[nodiscard]] Element at(const Shape& place, const std::function<Truth(const Condition&)>& decide) const;

 private:
  /// `lower` where `column - row <= diagonal`, and `upper` elsewhere.
  struct Triangle {
    int64_t diagonal;
    double lower;
    double upper;
  };

  void find_series(const std::vector<double>& numbers);
  void find_triangle(const std::vector<double>& numbers);

  Sizes shape_;
  std::vector<size_t> long_axes_;  ///< those of a size other than 1
  ValueRange range_;
  std::vector<double> few_;                            ///< all numbers of a small one
  std::optional<std::pair<int64_t, int64_t>> series_;  ///< the first number and the step
  std::optional<Triangle> triangle_;
};

}  // namespace onnxray::analyses
