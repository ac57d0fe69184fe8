#pragma once

// The library that ImageDecoder loads when it first runs.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "onnxray/export.h"

namespace onnxray::codecs {

struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  std::vector<std::array<uint8_t, 3>> pixels;  ///< red, green and blue, row by row from the top
};

/// Decodes BMP, JPEG, JPEG 2000, PNG, PNM, TIFF or WebP. Anything else, or a damaged file, gives an empty picture.
using Decoder = Picture (*)(std::span<const uint8_t> file);

extern "C" ONNXRAY_EXPORT const Decoder onnxray_image_decoder;

}  // namespace onnxray::codecs
