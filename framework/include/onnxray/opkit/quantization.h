#pragma once

// Linear quantization: a real number is `(quantized - zero_point) * scale`. A zero point that is null is 0.

#include "onnxray/opkit/operands.h"

namespace onnxray::ops {

/// Which elements share a scale and a zero point. A parameter with one element serves the whole tensor. Otherwise it
/// is a vector along `axis`, or, with a `block_size`, has the tensor's shape with one entry for each block on `axis`.
struct Granularity {
  int64_t axis = 1;  ///< may count from the end
  int64_t block_size = 0;
};

/// Requires that the input `parameter`, if present, is a scale or zero point for a tensor of `shape`.
ONNXRAY_API void require_quantization_parameter(ShapeContext& node, size_t parameter, const Shape& shape,
                                                Granularity granularity);
/// Fails unless each pair of inputs, a tensor and its zero point, has one element type.
ONNXRAY_API void require_zero_point_types(const ShapeContext& node,
                                          std::initializer_list<std::pair<size_t, size_t>> pairs);
/// Requires that each of `parameters` that is present has one element.
ONNXRAY_API void require_per_tensor(ShapeContext& node, const std::vector<size_t>& parameters);

/// The value of a scale or zero point for each element of a tensor of `shape`.
ONNXRAY_API std::vector<double> spread_parameter(const Tensor& parameter, const Sizes& shape,
                                                 Granularity granularity = {});

/// The real numbers that `x` stands for, rounded to float32.
ONNXRAY_API std::vector<double> dequantize(const Tensor& x, const Tensor& scale, const Tensor* zero_point,
                                           Granularity granularity = {});

/// How `quantize` computes.
struct QuantizeMode {
  Granularity granularity = {};
  ElementType precision = ElementType::Float;  ///< of the division by the scale
  Overflow overflow = Overflow::Saturate;      ///< of 8-bit floats; integers always saturate
};

/// Sets `target` to the quantized `values`. Halves round to even, and NaN becomes the lowest integer.
ONNXRAY_API void quantize(std::vector<double> values, const Tensor& scale, const Tensor* zero_point, Tensor target,
                          const QuantizeMode& mode = {});

/// The uint8 parameters that cover some values and 0, as DynamicQuantizeLinear chooses them. Both are scalars.
struct ONNXRAY_API DynamicQuantization {
  explicit DynamicQuantization(const std::vector<double>& values);

  Tensor scale;
  Tensor zero_point;
};

}  // namespace onnxray::ops
