#include "runtime/control_flow.h"

namespace onnxray::opencl {
Routine find_routine(std::string_view, std::string_view, int) { return nullptr; }
}  // namespace onnxray::opencl
