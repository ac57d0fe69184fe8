#pragma once

// Small steps of many rules and kernels.

#include "onnxray/kernel_context.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops {

/// Holds where a tensor of this shape has no elements.
ONNXRAY_API Condition is_empty(std::span<const Dim> shape);
/// Requires that `input`, if present, has this shape.
ONNXRAY_API void require_shape(ShapeContext& node, size_t input, const Shape& shape, std::string_view what);
/// The rule of an operator whose result has the shape of input 0.
ONNXRAY_API void keep_shape(ShapeContext& node);
/// The kernel of a view: output 0 gets the elements of input 0.
ONNXRAY_API void copy_input(KernelContext& node);
/// An integer attribute. Fails if it is below 1.
ONNXRAY_API int64_t positive_attribute(const NodeContext& node, std::string_view name);
/// The input, or null if it is omitted.
inline const Tensor* optional_tensor(const KernelContext& node, size_t index) {
  return node.has_input(index) ? &node.input(index) : nullptr;
}
/// Sets an output from elements of any real type, unless the node omits it.
ONNXRAY_API void store(KernelContext& node, size_t output, const std::vector<double>& elements);

}  // namespace onnxray::ops
