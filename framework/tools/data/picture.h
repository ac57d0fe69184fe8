#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace onnxray::tools {

struct PictureSize {
  int64_t height = 0;
  int64_t width = 0;
  bool operator==(const PictureSize&) const = default;
};

struct Picture {
  enum class Filter { Linear, Cubic };

  /// Whether the bytes start as a PNG, JPEG or WebP file does.
  static bool is_in(std::string_view file);
  /// Upright, with red, green, blue and alpha. Throws Error if the file is damaged.
  static Picture decode(std::string_view file);

  /// Turns red, green, blue and alpha into grey (1 channel), the three colours, or leaves all 4.
  /// Throws Error if that would leave a blank, as of a drawing on a transparent canvas.
  void keep_channels(int64_t count);
  void resize(PictureSize wanted, Filter filter);
  /// Keeps the middle. `wanted` is no larger than the picture.
  void crop(PictureSize wanted);

  PictureSize size;
  int64_t channels = 4;
  uint16_t white = UINT8_MAX;
  std::vector<uint16_t> levels = {};  ///< row by row, with the channels of a pixel together
  bool is_opaque = true;
  bool is_grey = true;  ///< in each pixel, however it was stored
};

}  // namespace onnxray::tools
