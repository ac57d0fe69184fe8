#pragma once

#include <string_view>

namespace onnxray::tools {

/// How a camera stored a picture. Row y and column x of the upright one are found by swapping the two, if it is
/// `transposed`, and then counting from the far side of each stored axis that is reversed.
struct Orientation {
  bool transposed = false;
  bool rows_reversed = false;
  bool columns_reversed = false;
};

/// What the EXIF data of a JPEG or PNG file says. Upright if it has none, or that is damaged.
Orientation orientation_of(std::string_view file);
/// The same for EXIF data that has been taken out of its file.
Orientation orientation_in_exif(std::string_view exif);

}  // namespace onnxray::tools
