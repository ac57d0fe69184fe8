#pragma once

// Products of bytes. The inner loops take unsigned data and signed weights, so others are shifted by 128 together
// with their zero points.

#include "cpu/operators/image.h"

namespace onnxray::cpu {

inline bool is_byte(ElementType type) { return type == ElementType::Int8 || type == ElementType::UInt8; }

/// The only element; 0 if it is omitted.
inline int32_t zero_point_in(const Slot& slot, bool is_signed) {
  if (slot.size == 0) return 0;
  return is_signed ? int32_t{*slot.as<int8_t>()} : int32_t{*slot.as<uint8_t>()};
}

/// Packed weights of 8 bits, with what corrects their sums for the zero points.
class IntegerWeights {
 public:
  /// From a matrix of [depth, columns], or filters of [columns, channels, taps...]. `zeros` has no element, one, or
  /// one for each column.
  IntegerWeights(const StepResources& resources, const Weights& weights, bool are_filters, int64_t groups, Sizes zeros);

  /// Receives the sums of some columns of one row, with the offset of the first in a dense result.
  using Receiver = std::function<void(IntegerRow&, int64_t offset, int64_t column)>;
  /// `image` is channels-last; a matrix is an image of one row.
  void multiply(const ThreadPool& pool, const Geometry& geometry, const std::byte* image, bool is_signed, int32_t zero,
                const Receiver& receive) const;

  [[nodiscard]] int64_t columns() const { return panels_.groups * panels_.columns; }

 private:
  int64_t channels_;  ///< of a group
  int64_t taps_;
  Panels panels_;
  std::vector<int32_t> zeros_;
  std::vector<int32_t> column_sums_;
  bool has_zeros_ = false;
};

}  // namespace onnxray::cpu
