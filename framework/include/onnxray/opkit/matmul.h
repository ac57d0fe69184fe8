#pragma once

// The matrix product as numpy has it: leading axes broadcast, and a vector counts as a row or a column.

#include "onnxray/shape_context.h"

namespace onnxray::ops {

/// The shape of the product. Requires that there is one.
ONNXRAY_API Shape matmul_shape(ShapeContext& node, const Shape& a, const Shape& b);

/// The elements of the product, for shapes that `matmul_shape` accepts. Integers wrap.
ONNXRAY_API std::vector<double> matmul(const std::vector<double>& a, const Sizes& a_shape, const std::vector<double>& b,
                                       const Sizes& b_shape);
ONNXRAY_API std::vector<uint64_t> matmul(const std::vector<uint64_t>& a, const Sizes& a_shape,
                                         const std::vector<uint64_t>& b, const Sizes& b_shape);

/// A quantized left factor may have a scale and a zero point for each row, a right one for each column.
enum class Factor { Left, Right };

/// Requires that the input `parameter`, if present, fits the input `factor`. It has one element, or is a vector with
/// one for each row or column, or has the factor's shape with 1 on the axis that is summed over.
ONNXRAY_API void require_factor_parameter(ShapeContext& node, size_t factor, size_t parameter, Factor side);
/// The value of such a parameter for each element of the factor.
ONNXRAY_API std::vector<double> spread_over_factor(const Tensor& parameter, const Sizes& factor_shape, Factor side);
/// `(factor - zero_point) * scale` without rounding. Either parameter may be null.
ONNXRAY_API std::vector<double> factor_values(const Tensor& factor, const Tensor* scale, const Tensor* zero_point,
                                              Factor side);

}  // namespace onnxray::ops
