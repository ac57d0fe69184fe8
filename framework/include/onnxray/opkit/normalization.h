#pragma once

// The steps of the normalizations. They work on the elements of a tensor, row by row.

#include "onnxray/node_context.h"
#include "onnxray/tensor.h"

namespace onnxray::ops {

/// Whether a BatchNormalization uses the batch's own moments, rather than the running ones.
ONNXRAY_API bool uses_batch_moments(const NodeContext& node);

/// One entry for each set of elements that is normalized together.
struct ONNXRAY_API Moments {
  std::vector<double> mean;
  std::vector<double> variance;

  /// `1 / sqrt(variance + epsilon)`
  [[nodiscard]] std::vector<double> inverse_deviation(double epsilon) const;
};

/// The moments for each index of `axis`, over all other axes. Unless `centered`, the mean is taken to be 0.
ONNXRAY_API Moments moments_along(const std::vector<double>& x, const Sizes& shape, size_t axis, bool centered = true);
/// Subtracts the mean and divides by the deviation, with the moments for each index of `axis`.
ONNXRAY_API void standardize(std::vector<double>& x, const Sizes& shape, size_t axis, const Moments& moments,
                             double epsilon);

/// Gives mean 0 and variance 1 to each block of the axes from `axis` on. Returns the moments that they had.
ONNXRAY_API Moments normalize_layers(std::vector<double>& x, const Sizes& shape, size_t axis, double epsilon);
/// Divides each such block by its root mean square.
ONNXRAY_API Moments normalize_rms(std::vector<double>& x, const Sizes& shape, size_t axis, double epsilon);
/// Gives mean 0 and variance 1 to each group of channels in each image of [batch, channels, ...].
ONNXRAY_API void normalize_groups(std::vector<double>& x, const Sizes& shape, int64_t groups, double epsilon);

/// Replaces each line along `axis` by its softmax, or by the logarithm of that.
ONNXRAY_API void softmax_along(std::vector<double>& x, const Sizes& shape, size_t axis);
ONNXRAY_API void log_softmax_along(std::vector<double>& x, const Sizes& shape, size_t axis);

/// Multiplies by `scale`, then adds `bias` unless it is null. Both broadcast to `shape`.
ONNXRAY_API void scale_and_shift(std::vector<double>& x, const Sizes& shape, const Tensor& scale, const Tensor* bias);
/// The same with one element of `scale` and `bias` for each index of `axis`.
ONNXRAY_API void scale_and_shift_along(std::vector<double>& x, const Sizes& shape, size_t axis, const Tensor& scale,
                                       const Tensor* bias);

}  // namespace onnxray::ops
