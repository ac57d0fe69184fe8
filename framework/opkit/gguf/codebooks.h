#pragma once

// The codebooks of GGUF's IQ formats. They are constants that the ggml project chose for the formats, and that the
// specification of DequantizePacked lists; no formula gives them.

#include <array>
#include <cstdint>
#include <span>

namespace onnxray::ops::gguf {

/// A point is a number whose digits, the lowest first, are the positions of its elements in `levels`.
struct Codebook {
  [[nodiscard]] int at(int point, int element) const {
    size_t digits = points[point];
    for (int lower = 0; lower < element; ++lower) digits /= levels.size();
    return levels[digits % levels.size()];
  }

  std::span<const int> levels;
  std::span<const uint16_t> points;
};

extern const Codebook iq1_points;
extern const Codebook iq2_xxs_points;
extern const Codebook iq2_xs_points;
extern const Codebook iq2_s_points;
extern const Codebook iq3_xxs_points;
extern const Codebook iq3_s_points;

}  // namespace onnxray::ops::gguf
