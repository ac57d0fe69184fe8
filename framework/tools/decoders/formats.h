#pragma once

// The library that a DataReader loads when it first reads an archive, a table, a sound or a WebP image.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "onnxray/export.h"

namespace onnxray::formats {

struct ArchivedFile {
  std::string name;
  std::string content;
};

struct Row {
  int64_t line;  ///< on which it ends, from 1
  std::vector<std::string> cells;
};

struct Sound {
  int64_t rate = 0;
  int64_t channels = 0;
  std::vector<float> samples;  ///< from -1 to 1, with the channels of a moment together
};

struct WebpImage {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgba;
  std::string exif;
};

/// Each throws Error for a file that is damaged or of another kind.
struct Readers {
  std::vector<ArchivedFile> (*unzip)(std::string_view file);
  /// Blank lines give no row.
  std::vector<Row> (*split_csv)(std::string_view text, char delimiter);
  Sound (*decode_sound)(std::string_view file);
  Sound (*resample)(const Sound& sound, int64_t rate);
  WebpImage (*decode_webp)(std::string_view file);
};

extern "C" ONNXRAY_EXPORT const Readers onnxray_data_readers;

}  // namespace onnxray::formats
