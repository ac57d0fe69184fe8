#pragma once

#include "onnxray/gpu/backend.h"

namespace onnxray::webgpu {

/// For a user's kernel, which must outlive it. docs/webgpu.md says what it sees.
gpu::SourceLauncher launcher_of(const SourceKernel& kernel);

}  // namespace onnxray::webgpu
