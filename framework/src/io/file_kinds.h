#pragma once

#include <string_view>

namespace onnxray::io {

/// What a file that is no ONNX model looks like, as `a safetensors file, which ...`; empty if nothing known.
std::string_view recognize_file(std::string_view bytes);
/// The same, but only for what a failed download leaves in a file's place: a Git LFS pointer, or a web page.
std::string_view recognize_failed_download(std::string_view bytes);
bool is_web_page(std::string_view bytes);

}  // namespace onnxray::io
