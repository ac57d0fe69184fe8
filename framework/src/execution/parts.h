#pragma once

#include "onnxray/backend.h"

namespace onnxray::execution {

/// The `load` function of a backend that has `takes` and `compile`.
std::unique_ptr<Executable> load_in_parts(const Backend& backend, BackendContext& context);

}  // namespace onnxray::execution
