#pragma once

#include "onnxray/opkit/window.h"

namespace onnxray::ops::microsoft {

/// Interpolates a row-major plane at a point that is not negative. Beyond the last row or column, those continue.
double bilinear_sample(const double* plane, int64_t height, int64_t width, double row, double column);
/// The largest element of each window, for an output of the shape `output`; `lowest` where a window is empty.
std::vector<double> max_pool(const Window& window, const std::vector<double>& x, const Sizes& output, double lowest);

}  // namespace onnxray::ops::microsoft
