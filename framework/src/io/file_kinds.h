#pragma once

#include <string_view>

namespace onnxray::io {

/// What a file that is no ONNX model looks like, as `a safetensors file, which ...`; empty if nothing known.
std::string_view recognize_file(std::string_view bytes);

}  // namespace onnxray::io
