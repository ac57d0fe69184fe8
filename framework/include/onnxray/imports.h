#pragma once

#include "onnxray/model.h"

namespace onnxray {

/// Drops the import of each domain but ai.onnx that no node uses, in a graph or in a function. Returns their number.
ONNXRAY_API size_t remove_unused_imports(Model& model);

}  // namespace onnxray
