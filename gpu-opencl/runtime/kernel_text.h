#pragma once

// The text that the driver compiles.

#include <string>

#include "onnxray/element_type.h"

namespace onnxray::opencl {

/// A file of kernels/, as it was embedded by the build. Empty if there is none.
std::string_view kernel_file(std::string_view name);

/// That file with its includes filled in, and with no kernel but `entry`, which gets the frame that prelude.cl
/// defines. Lines keep their numbers.
std::string kernel_text(std::string_view file, std::string_view entry);

/// OpenCL's name for a bool, an integer of 8 to 64 bits, a float or a double. Throws Error for others.
std::string_view spelled(ElementType type);

/// What `KernelCall::type` promises.
std::string type_declaration(std::string_view name, ElementType type);

}  // namespace onnxray::opencl
