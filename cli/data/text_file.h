#pragma once

#include <string>
#include <vector>

namespace onnxray::cli {

/// The text of a file in UTF-8, without a byte order mark, whether it was saved as UTF-8 or as UTF-16.
std::string read_text(const std::string& path);

/// A label for each line that is not blank, without the spaces and quotes around it.
std::vector<std::string> read_labels(const std::string& path);

std::string_view trimmed(std::string_view text);

}  // namespace onnxray::cli
