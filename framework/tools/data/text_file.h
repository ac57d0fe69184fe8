#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnxray::tools {

enum class WebPage { Refused, Allowed };

/// As `read_file`, but throws Error for what a failed download leaves: a Git LFS pointer, or a web page.
std::string read_data_file(const std::string& path, WebPage web_page = WebPage::Refused);

/// The text of a file in UTF-8, without a byte order mark, whether it was saved as UTF-8 or as UTF-16.
/// Throws Error for another encoding.
std::string read_text(const std::string& path, WebPage web_page = WebPage::Refused);

std::string_view trimmed(std::string_view text);

/// What stands between any of the characters in `separators`, without the empty pieces.
std::vector<std::string> pieces_of(const std::string& text, std::string_view separators);

}  // namespace onnxray::tools
