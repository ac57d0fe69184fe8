#pragma once

// The geometry of sliding windows, from a node's auto_pad, pads, strides, dilations and ceil_mode.
// All sizes here are those of the spatial axes alone.

#include "onnxray/operator.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops {

/// Declares auto_pad, dilations, kernel_shape, pads and strides.
ONNXRAY_API OperatorBuilder with_window_attributes(OperatorBuilder definition);

/// The sizes after the batch and channel axes.
template <class Size> std::vector<Size> spatial(const std::vector<Size>& shape) {
  return {shape.begin() + 2, shape.end()};
}
/// `[batch, channels, sizes...]`
ONNXRAY_API Shape image_shape(const Dim& batch, const Dim& channels, Shape sizes);

/// A list attribute with `count` numbers of at least `least`; `least` for each if the node has none.
/// Fails for numbers so large that products of two could overflow.
ONNXRAY_API Sizes window_attribute(const NodeContext& node, std::string_view name, size_t count, int64_t least);

/// How many places a kernel has in the padded input. Requires that it has one.
ONNXRAY_API Shape convolved_sizes(ShapeContext& node, const Shape& input, const Shape& kernel);
/// The sizes after pooling by kernel_shape. Warns where ONNX Runtime may give others.
ONNXRAY_API Shape pooled_sizes(ShapeContext& node, const Shape& input);
/// The sizes after a transposed convolution, with output_padding and output_shape. Warns likewise.
ONNXRAY_API Shape unconvolved_sizes(ShapeContext& node, const Shape& input, const Shape& kernel);

/// How a window slides along one axis of an image.
struct ONNXRAY_API WindowAxis {
  int64_t image;   ///< the size without padding
  int64_t places;  ///< where the window stops
  int64_t taps;    ///< the size of the kernel
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;

  /// The index in the image that a tap reads; outside [0, image) in the padding.
  [[nodiscard]] int64_t index(int64_t place, int64_t tap) const { return place * stride + tap * dilation - pad_begin; }
  /// How many taps of the window at `place` lie before the index `limit`.
  [[nodiscard]] int64_t taps_before(int64_t place, int64_t limit) const;
};

using Window = std::vector<WindowAxis>;

// The windows for kernels, from the sizes that the functions above accepted and gave.
ONNXRAY_API Window convolution_window(const NodeContext& node, const Sizes& input, const Sizes& kernel,
                                      const Sizes& output);
/// All places that a block has in the padded image, where no output shape tells their number.
ONNXRAY_API Window block_window(const NodeContext& node, const Sizes& image, const Sizes& block);
ONNXRAY_API Window pooling_window(const NodeContext& node, const Sizes& input, const Sizes& output);
/// Its image is the node's output, and its places are the elements of the input.
ONNXRAY_API Window transposed_window(const NodeContext& node, const Sizes& input, const Sizes& kernel,
                                     const Sizes& output);

/// For each of `count` places from `first` on, row by row, and each tap: the offset in the image that the tap reads,
/// or -1 in the padding. The entry for a tap and a place is at `tap * count + place - first`.
ONNXRAY_API Sizes tap_offsets(const Window& window, int64_t first, int64_t count);

}  // namespace onnxray::ops
