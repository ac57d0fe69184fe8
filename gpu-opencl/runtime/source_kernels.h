#pragma once

#include "runtime/implementation.h"

namespace onnxray::opencl {

/// Runs a kernel that a plugin, a host or an operator file has registered, and that must outlive the result.
/// The kernel sees narrow floats as `float`: they are converted on the way in and out.
Implementation implementation_of(const SourceKernel& kernel);

}  // namespace onnxray::opencl
