#pragma once

// What only the operating system can tell of the processor.

#include "onnxray/export.h"

namespace onnxray::platform {

/// Whether it has the instructions SDOT and UDOT.
ONNXRAY_API bool has_arm_dot_products();

}  // namespace onnxray::platform
