#pragma once

#include "onnxray/tensor.h"

namespace onnxray::cli {

/// The same numbers in another element type. Floats may be rounded to a narrower float; all else must stay exact.
/// Throws Error, naming the element, for a number that `type` cannot hold. Text is left as it is.
Tensor with_element_type(const Tensor& tensor, ElementType type);

}  // namespace onnxray::cli
