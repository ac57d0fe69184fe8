#pragma once

#include "onnxray/registry.h"

namespace onnxray::tools {

/// How a caller of `released` could be let down by `model`: inputs that only the first takes, and outputs whose types
/// are not proved to be the same. Both are taken as their files stand, with nothing stated.
std::vector<Diagnostic> interface_breaks(const Registry& registry, const Model& model, const Model& released);

}  // namespace onnxray::tools
