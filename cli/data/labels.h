#pragma once

#include <string>
#include <vector>

namespace onnxray::cli {

/// The strings of a JSON list; or a label for each line that is not blank, without the spaces and quotes around it.
std::vector<std::string> read_labels(const std::string& path);

}  // namespace onnxray::cli
