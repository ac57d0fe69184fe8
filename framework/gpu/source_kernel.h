#pragma once

#include "onnxray/gpu/backend.h"

namespace onnxray::gpu {

/// Runs a user's kernel, which must outlive it.
Implementation implementation_of(const SourceKernel& kernel, SourceLauncher launcher);

}  // namespace onnxray::gpu
