#pragma once

#include <string>

namespace onnxray::platform {

/// The handle of a library, which is never unloaded: definitions, results and exceptions all point into its code.
/// `scope` is RTLD_LOCAL or RTLD_GLOBAL. Throws Error with the system's reason.
void* open_library(const std::string& name, int scope);

}  // namespace onnxray::platform
