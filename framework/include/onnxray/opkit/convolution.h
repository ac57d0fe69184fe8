#pragma once

// Convolution of images that are laid out as [batch, channels, sizes...], by a node's group and window attributes.

#include "onnxray/opkit/window.h"

namespace onnxray::ops {

/// Declares group and the window attributes.
ONNXRAY_API OperatorBuilder with_convolution_attributes(OperatorBuilder definition);

/// The shapes of the image and the weights. They have one rank, so it is enough that one of them, or the number of
/// spatial axes in an attribute, is known.
ONNXRAY_API std::pair<Shape, Shape> convolution_operands(ShapeContext& node, size_t image, size_t weights);
/// The shape of the result for an image `x` and weights `w` of [filters, channels / group, kernel...].
ONNXRAY_API Shape convolution_shape(ShapeContext& node, const Shape& x, const Shape& w);
/// The same for ConvTranspose, whose weights are [channels, filters / group, kernel...].
ONNXRAY_API Shape transposed_convolution_shape(ShapeContext& node, const Shape& x, const Shape& w);
/// Requires that `input`, if present, is a vector with an element for each channel.
ONNXRAY_API void require_per_channel(ShapeContext& node, size_t input, const Dim& channels);

/// The result's elements, for shapes that `convolution_shape` accepted and gave. `x` and `w` are of any real or
/// integer type, and `bias` may be null. Beyond copies of the operands, it takes a bounded amount of memory.
ONNXRAY_API std::vector<double> convolve(const NodeContext& node, const Tensor& x, const Tensor& w, const Tensor* bias,
                                         const Sizes& result);
/// The same for `transposed_convolution_shape`.
ONNXRAY_API std::vector<double> convolve_transposed(const NodeContext& node, const Tensor& x, const Tensor& w,
                                                    const Tensor* bias, const Sizes& result);

/// Adds to each of `planes` images its share of `columns`, which has an element for each of the `tap_offsets`.
ONNXRAY_API void fold_columns(const double* columns, const Sizes& offsets, int64_t planes, int64_t plane_size,
                              double* images);

}  // namespace onnxray::ops
