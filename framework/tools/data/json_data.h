#pragma once

#include "onnxray/tools/data.h"

namespace onnxray::tools {

/// A vector of the elements that the texts spell. Throws Error for one that does not fit.
Tensor parse_elements(const std::vector<std::string>& texts, ElementType type);

/// The same numbers in another element type. Throws Error, naming the element, for one that would change. Text is
/// left as it is.
Tensor with_element_type(const Tensor& tensor, ElementType type);

}  // namespace onnxray::tools
