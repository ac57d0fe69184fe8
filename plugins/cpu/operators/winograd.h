#pragma once

// Convolutions by Winograd's method, which trades multiplications for larger weights. F(4x4, 3x3) makes 16 pixels from
// 36 matrix products, and F(4, 4) makes 4 along one axis from 7. The panels have a group for each of those products.

#include "cpu/operators/filters.h"

namespace onnxray::cpu {

enum class Winograd { None, Squares, Lines };

/// The method for which a fused convolution has the form, and sizes at which it is worth the memory.
Winograd paying_winograd(const NodeContext& node, const Sizes& weights, const Shape& result);
/// That, if no exact result is at stake: the weights are trained ones, and the result reaches no Floor, Cast or
/// comparison at any distance.
Winograd choose_winograd(const StepBuilder& node, const Weights& filters);
/// The method spreads each pixel's rounding error over a tile, and its NaN or infinity too. That is harmless if all
/// are finite, and no window has only numbers that are much smaller than others in its tile, as beside a mask's edge.
bool image_suits_winograd(Winograd method, const ThreadPool& pool, const Geometry& geometry, const float* image);

Panels pack_for_winograd(Winograd method, const ThreadPool& pool, WeightMemory& memory, const Filters& filters);

void convolve_squares(const ThreadPool& pool, const Geometry& geometry, const float* image, const Panels& panels,
                      const Destination& destination);
void convolve_lines(const ThreadPool& pool, const Geometry& geometry, const float* image, const Panels& panels,
                    const Destination& destination);

// What the two methods share.

/// The magnitudes of the pixels that one tile reads.
class Evenness {
 public:
  /// False for one that the transforms, which multiply by up to 100, might take out of range.
  bool add(float magnitude) {
    largest_ = std::max(largest_, magnitude);
    return magnitude <= 0x1p60F;
  }
  /// Whether a window that has this one loses little to the others. The products must stay normal.
  [[nodiscard]] bool is_large(float magnitude) const {
    return largest_ == 0 || (32 * magnitude >= largest_ && largest_ >= 0x1p-60F);
  }

 private:
  float largest_ = 0;
};

/// Sets panel `index` of each group from one of a direct convolution.
void transform_line_filters(const Kernels& kernels, const float* direct, int64_t taps, const Panels& panels,
                            int64_t index);
bool lines_are_even(const ThreadPool& pool, const Geometry& geometry, const float* magnitudes);

/// An odd number of cache lines, so that the points do not compete for one set of the cache.
inline int64_t point_stride(int64_t tiles, int64_t channels) { return (blocks_of(tiles * channels, 16) | 1) * 16; }

}  // namespace onnxray::cpu
