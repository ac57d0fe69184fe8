#pragma once

#include <string>

namespace onnxray::yaml {

/// Reads a file's text without building its tree, and returns about how many bytes its aliases stand for: infinity if
/// one contains itself. Throws Error if it has a second document, and YAML::Exception if it is no YAML.
double survey(const std::string& text, const std::string& path);

}  // namespace onnxray::yaml
