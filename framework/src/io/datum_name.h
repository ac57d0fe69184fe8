#pragma once

#include <string>

namespace onnxray::io {

/// The name in a file that `read_datum` takes, whatever its kind, so that the expected type can be looked up.
/// Empty if it has none.
std::string read_datum_name(const std::string& path);

}  // namespace onnxray::io
