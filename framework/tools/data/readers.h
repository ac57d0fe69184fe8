#pragma once

#include "decoders/formats.h"

namespace onnxray::tools {

/// Loads the library that has them. Throws Error if it is not installed.
const formats::Readers& library_readers();

}  // namespace onnxray::tools
