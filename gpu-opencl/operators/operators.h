#pragma once

#include "runtime/implementation.h"

namespace onnxray::opencl {

/// All that the functions below add.
const Implementations& built_in_implementations();

void add_trilu(Implementations& table);

}  // namespace onnxray::opencl
