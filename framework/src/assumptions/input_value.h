#pragma once

#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray::detail {

/// The elements of `stated` as a tensor of an input's `type`. Throws Error if they do not fit it.
Tensor as_input_value(const Tensor& stated, const Type& type);

}  // namespace onnxray::detail
