#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

using Indices = std::vector<uint32_t>;
inline constexpr uint32_t no_index = std::numeric_limits<uint32_t>::max();

/// 0, 1, ..., count - 1
ONNXRAY_API Indices first_indices(size_t count);

/// Lists of indices, all in one allocation.
class ONNXRAY_API IndexLists {
 public:
  /// Appends a list, sorted and without repeats.
  void add(std::span<const uint32_t> list);

  [[nodiscard]] size_t size() const { return ends_.size() - 1; }
  [[nodiscard]] size_t item_count() const { return items_.size(); }
  std::span<const uint32_t> operator[](size_t list) const {
    return {items_.data() + ends_[list], items_.data() + ends_[list + 1]};
  }
  /// For each index below `count`, the lists that have it.
  [[nodiscard]] IndexLists inverted(size_t count) const;

 private:
  Indices ends_ = {0};
  Indices items_;
};

}  // namespace onnxray
