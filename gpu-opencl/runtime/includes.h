#pragma once

#include "onnxray/source_kernel.h"

namespace onnxray::opencl {

/// The kernel's source with the files that it includes in their places, each found beside the file that names it.
/// A driver would also look in the working directory. What cannot be included becomes an `#error`, which counts only
/// where the preprocessor reaches it.
std::string with_includes(const SourceKernel& kernel);

}  // namespace onnxray::opencl
