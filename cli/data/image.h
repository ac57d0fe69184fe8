#pragma once

#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray::cli {

struct ImageOptions {
  enum class Layout { Guess, ChannelsFirst, ChannelsLast };

  Layout layout = Layout::Guess;
  /// A channel from 0 to 1 becomes (channel - mean) / deviation. Each has one number, or one for each channel.
  /// If empty: 0 and 1 for grey, and ImageNet's for colour.
  std::vector<double> mean = {};
  std::vector<double> deviation = {};
};

/// Whether the bytes start as a PNG or JPEG file does.
bool is_image(std::string_view bytes);

struct DecodedImage {
  Tensor tensor;
  bool is_opaque;  ///< if not, the tensor has the colours that are stored under the transparency
};

/// Decodes an image, turns it upright, and stretches it to the height and width of `type`, where that fixes them.
/// Integer types get channels from 0 to 255. Throws Error if the file is damaged or `type` is not that of an image.
DecodedImage decode_image(std::string_view bytes, const Type& type, const ImageOptions& options);

}  // namespace onnxray::cli
