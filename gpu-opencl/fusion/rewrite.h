#pragma once

#include "onnxray/registry.h"
#include "onnxray/rewrite.h"

namespace onnxray::opencl {

/// Defines the backend's rewrite and the operators that it makes.
void define_fusions(Registry& registry);

/// Fuses what the backend has kernels for. The nodes of an operator whose kernel the user has replaced stay as they
/// are, so that the kernel is sure to run.
void rewrite_for_device(const Registry& registry, Model& model, const AnalysisSettings& settings,
                        ElementType precision);

}  // namespace onnxray::opencl
