#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "onnxray/node_context.h"

namespace onnxray {

/// Bounds on the elements of a tensor, or of all tensors in a sequence, both ends included. By default there are none.
struct ValueRange {
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  double low = -unbounded;
  double high = unbounded;
  /// A bound on the sum of the magnitudes in each line along the last axis, such as 1 for probabilities.
  double line_sum = unbounded;

  [[nodiscard]] double magnitude() const { return std::max(-low, high); }
  [[nodiscard]] bool contains(double number) const { return low <= number && number <= high; }
};

/// The least range that holds both.
inline ValueRange hull(const ValueRange& a, const ValueRange& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

class RangeContext;

/// The trait of an operator that bounds its outputs' elements, given bounds on its inputs'. A view needs none.
struct Ranges {
  static constexpr std::string_view name = "ranges";
  using Value = std::function<void(RangeContext&)>;
};

/// What a range rule sees and sets. A rule may take it that no element of its inputs is NaN.
///
///     .ranges([](RangeContext& node) { node.set_output(0, {0, std::max(node.input(0).high, 0.0)}); })
class ONNXRAY_API RangeContext : public NodeContext {
 public:
  using NodeContext::NodeContext;
  virtual ~RangeContext() = default;

  /// An omitted input counts as 0.
  [[nodiscard]] virtual ValueRange input(size_t index) const = 0;
  /// The input's content, or null if that is not the same in every run.
  [[nodiscard]] virtual const Tensor* constant(size_t index) const = 0;
  /// As inference proved it, so the rank may be unknown. That of an omitted input or output is unknown.
  [[nodiscard]] virtual const Type& input_type(size_t index) const = 0;
  [[nodiscard]] virtual const Type& output_type(size_t index) const = 0;
  /// What a size, or a product of sizes, can be.
  [[nodiscard]] virtual ValueRange size_range(const Dim& size) const = 0;

  /// Bounds the exact results; their one rounding to the output's type is allowed for. Integers are truncated, and may
  /// wrap. An output that is not set, or whose bound is NaN, may hold whatever its type can.
  virtual void set_output(size_t index, ValueRange range) = 0;
};

}  // namespace onnxray
