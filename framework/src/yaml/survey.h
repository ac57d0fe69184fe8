#pragma once

#include <string>

namespace onnxray::yaml {

struct Aliases {
  /// About how much text they stand for; infinity if one contains itself.
  double bytes = 0;
  int line_of_largest = 1;
};

/// Reads a file's text without building its tree.
/// Throws Error if it has a second document, and YAML::Exception if it is no YAML.
Aliases survey(const std::string& text, const std::string& path);

}  // namespace onnxray::yaml
