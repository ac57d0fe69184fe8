#pragma once

#include <string>
#include <string_view>

namespace onnxray::tools {

/// The text of a file in UTF-8, without a byte order mark, whether it was saved as UTF-8 or as UTF-16.
/// Throws Error for another encoding.
std::string read_text(const std::string& path);

std::string_view trimmed(std::string_view text);

}  // namespace onnxray::tools
