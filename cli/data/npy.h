#pragma once

#include <string_view>

#include "onnxray/tensor.h"

namespace onnxray::cli {

/// Reads NumPy's .npy format, in either byte order and either axis order. Throws Error if it is damaged.
Tensor parse_npy(std::string_view bytes);

/// The bytes of a .npy file. A type that NumPy lacks is written as float32 or int8.
std::string to_npy(const Tensor& tensor);

}  // namespace onnxray::cli
