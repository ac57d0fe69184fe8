#pragma once

#include "runtime/step.h"

namespace onnxray::opencl {

/// For a user's kernel, which must outlive it. Reads the files that its source includes.
gpu::SourceLauncher launcher_of(const SourceKernel& kernel);

}  // namespace onnxray::opencl
