#pragma once

// The geometry of Resize and Upsample, in every opset: which input elements make each output element.

#include "onnxray/node_context.h"
#include "onnxray/tensor.h"

namespace onnxray::ops {

/// What a Resize or Upsample node's attributes say. The constructor fails for one that makes no sense.
struct ONNXRAY_API ResizeMode {
  enum class Filter { Nearest, Linear, Cubic };
  enum class Coordinates { HalfPixel, Symmetric, PytorchHalfPixel, AlignCorners, Asymmetric, Crop, TfHalfPixel };
  /// `Legacy`, before opset 11, is down when enlarging and up when shrinking.
  enum class Rounding { HalfDown, HalfUp, Down, Up, Legacy };
  enum class Aspect { Stretch, NotLarger, NotSmaller };

  explicit ResizeMode(const NodeContext& node);

  Filter filter;
  Coordinates coordinates;
  Rounding rounding;
  Aspect aspect;
  bool antialias;
  bool exclude_outside;
  double cubic_coefficient;
  double extrapolation_value;
};

constexpr size_t resize_roi_input = 1;
constexpr size_t resize_sizes_input = 3;
inline size_t resize_scales_input(const NodeContext& node) { return node.opset() < 11 ? 1 : 2; }

/// The axes that the node's scales, sizes and roi speak of, in their order.
ONNXRAY_API std::vector<size_t> resized_axes(const NodeContext& node, size_t rank);
/// The scales that Upsample has as attributes before opset 9; nothing from then on.
ONNXRAY_API std::optional<std::vector<double>> scales_in_attributes(const NodeContext& node);

/// How one axis is resized.
struct ONNXRAY_API ResizeAxis {
  int64_t input;
  int64_t output;
  /// The scale is `to / from`, kept apart so that coordinates that are whole numbers come out as such.
  double to = 1;
  double from = 1;
  /// The part of the input to crop, as shares of it.
  double start = 0;
  double end = 1;

  /// Whether each element stays where it is.
  [[nodiscard]] bool is_unchanged() const { return input == output && to == from && start == 0 && end == 1; }
  /// Where in the input the output element `index` lies.
  [[nodiscard]] double source(const ResizeMode& mode, int64_t index) const;
};

/// One entry for each axis, for shapes that the rule accepted and gave; `output` is not empty. `roi` and `scales` are
/// the node's inputs, or null. Fails if there is nothing to read, or `roi` does not fit.
ONNXRAY_API std::vector<ResizeAxis> resize_geometry(const NodeContext& node, const Sizes& input, const Sizes& output,
                                                    const Tensor* roi, const Tensor* scales, const Tensor* sizes);

/// Output element i along an axis is the sum over j < width of `weights[i * width + j]` times the input element
/// `indices[i * width + j]`, or else the extrapolation value. Indices are always inside the input.
struct ONNXRAY_API ResizeTaps {
  ResizeTaps(const ResizeMode& mode, const ResizeAxis& axis);

  int64_t width;  ///< 1 for the nearest neighbour
  Sizes indices;
  std::vector<double> weights;
  std::vector<bool> extrapolated;
};

/// The weight that Keys' cubic filter gives to an element at `distance`.
ONNXRAY_API double cubic_weight(double distance, double coefficient);

}  // namespace onnxray::ops
