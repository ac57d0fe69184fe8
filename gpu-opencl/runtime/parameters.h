#pragma once

// OpenCL checks only the size of an argument, so a float would pass for an int, and any buffer for another.

#include "runtime/context.h"
#include "runtime/step.h"

namespace onnxray::opencl {

/// Empty if the driver does not tell, or there is no such kernel.
std::vector<KernelParameter> declared_parameters(cl_program program, const std::string& entry);

/// Why the argument does not suit the parameter. A type that the source has named itself suits all of its kind.
std::optional<std::string> mismatch(const KernelParameter& parameter, const Argument& argument);

}  // namespace onnxray::opencl
