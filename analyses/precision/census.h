#pragma once

#include "onnxray/datum.h"
#include "onnxray/stated_ranges.h"

namespace onnxray::analyses {

/// Whether float16 holds every number in `range` without overflow.
bool fits_float16(const ValueRange& range);
/// Whether `range` has numbers other than 0, and float16 has none of them.
bool vanishes_in_float16(const ValueRange& range);

/// What one pass over some numbers finds. NaN is left out.
struct Census {
  /// Some of the numbers: how many, and their largest magnitude.
  struct Share {
    int64_t count = 0;
    double magnitude = 0;
  };

  void add(double number);
  /// Adds the numbers of any real, integer or bool tensors in `datum`.
  void add(const Datum& datum);

  /// Absent if there are no numbers.
  [[nodiscard]] std::optional<ValueRange> range() const;
  /// The same without infinities; 0 if that leaves no number.
  [[nodiscard]] ValueRange finite_range() const;

  ValueRange finite{ValueRange::unbounded, -ValueRange::unbounded};
  ValueRange infinite = finite;
  int64_t total = 0;
  int64_t nonzero = 0;
  Share oversized;  ///< finite, but not in float16
  Share vanishing;  ///< 0 only in float16
};

}  // namespace onnxray::analyses
