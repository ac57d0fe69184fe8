#pragma once

#include "onnxray/gpu/backend.h"
#include "onnxray/rewrite.h"

namespace onnxray::gpu {

/// Defines the backend's rewrites and the operators that they make.
void define_rewrites(Registry& registry, const std::shared_ptr<const Definition>& backend);

/// Decomposes what the backend has no kernels for, and fuses what it has. The nodes of an operator whose kernel the
/// user has replaced stay as they are, so that the kernel is sure to run.
void rewrite_for_device(const std::string& backend, const DeviceRules& rules, const Registry& registry, Model& model,
                        const AnalysisSettings& settings);

}  // namespace onnxray::gpu
