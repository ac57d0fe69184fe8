#pragma once

// Pooling of images that are laid out as [batch, channels, sizes...].

#include "onnxray/opkit/window.h"

namespace onnxray::ops {

/// The shape of `x` with 1 on each spatial axis.
ONNXRAY_API Shape globally_pooled_shape(const Shape& x);
/// The window that covers a whole image with these spatial sizes.
ONNXRAY_API Window global_window(const Sizes& sizes);

/// The `p` of LpPool and GlobalLpPool.
ONNXRAY_API double pooling_power(const NodeContext& node);

/// Takes the offset of an output element, and the offsets in the input of the elements in its window, row by row.
/// The third argument is the number of taps in the window that lie in the image or its padding.
using PoolVisitor = std::function<void(int64_t, const Sizes&, double)>;

/// Visits each window on each of `planes` images (the batch times the channels).
ONNXRAY_API void for_each_pool(const Window& window, int64_t planes, const PoolVisitor& visit);

/// The mean of each window, for an output of the shape `output`.
ONNXRAY_API std::vector<double> average_pool(const Window& window, const std::vector<double>& x, const Sizes& output,
                                             bool count_padding);

}  // namespace onnxray::ops
