#pragma once

#include "onnxray/session.h"

namespace onnxray {

/// Reads each `input_N.pb` of a folder, as onnx's own tests have them. A file goes to the input whose name it carries,
/// or else to the Nth that has no initializer. Throws Error, naming the input and the file, if one cannot be read.
ONNXRAY_API Inputs read_input_folder(const std::string& folder, const Graph& graph);

}  // namespace onnxray
