#pragma once

#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray::detail {

/// `shape` for a flat list of `count` elements, if they fill it: the last free axis takes what is left, and other free
/// axes have 1.
std::optional<Sizes> shape_for_list(int64_t count, const Shape& shape);

/// The elements of `stated` as a tensor of an input's `type`. Throws Error if they do not fit it.
Tensor as_input_value(const Tensor& stated, const Type& type);

}  // namespace onnxray::detail
