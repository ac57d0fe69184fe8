#pragma once

// A 3x3 convolution by Winograd's F(4x4, 3x3): 36 matrix products make 16 pixels, with a quarter of the multiplications
// and four times the weights. The panels have a group for each of those products.

#include "cpu/operators/image.h"

namespace onnxray::cpu {

/// Whether a fused convolution has the form for it, and sizes at which it is worth the memory.
bool winograd_pays(const NodeContext& node, const Sizes& weights, const Shape& result);
/// Whether it is worth the memory, and no exact result is at stake: the weights are trained ones, and the result
/// reaches no Floor, Cast or comparison at any distance.
bool suits_winograd(const StepBuilder& node, const Weights& filters);
/// The method spreads each pixel's rounding error over a tile, and its NaN or infinity too. That is harmless if all
/// are finite, and no window has only numbers that are much smaller than others in its tile, as beside a mask's edge.
bool image_suits_winograd(const ThreadPool& pool, const Geometry& geometry, const float* image);

/// Sets panel `index` of each group from one of a direct convolution.
void transform_filters(const Kernels& kernels, const float* direct, const Panels& panels, int64_t index);

void convolve_by_winograd(const ThreadPool& pool, const Geometry& geometry, const float* image, const Panels& panels,
                          const Destination& destination);

}  // namespace onnxray::cpu
