#pragma once

#include "onnxray/facts.h"

namespace onnxray::inference {

/// The bounds that inference has put on sizes, so as to follow them through floats and narrow integers.
class SizeLimits {
 public:
  /// Which sizes are ordinary, so that no limit may rule them out.
  struct Ordinary {
    int64_t alone;  ///< one size, while the others are at most 1
    int64_t two;    ///< each of two at once
    int64_t many;   ///< each of three or more, as a batch, a height and a width
  };
  /// Minutes of audio, or a large photograph.
  static constexpr Ordinary usual = {int64_t{1} << 22, 4096, 256};
  /// Beyond the integers that a float holds.
  static constexpr Ordinary strict = {int64_t{1} << 28, 16384, 512};

  /// `image_axes` are never long alone.
  explicit SizeLimits(Ordinary ordinary = usual, std::vector<Dim> image_axes = {})
      : ordinary_(ordinary), image_axes_(std::move(image_axes)) {}

  /// See ShapeContext::assume_within.
  bool assume_within(const Facts& facts, const Dim& value, Interval range);
  [[nodiscard]] const std::vector<Condition>& conditions() const { return conditions_; }

 private:
  [[nodiscard]] bool breaks_only_when_huge(const Facts& facts, const Condition& limit) const;

  Ordinary ordinary_;
  std::vector<Dim> image_axes_;
  std::vector<Condition> conditions_;
};

}  // namespace onnxray::inference
