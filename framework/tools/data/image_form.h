#pragma once

#include "data/picture.h"
#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray::tools {

enum class ImageLayout { Unstated, ChannelsFirst, ChannelsLast, NoChannels };

/// What an input's shape wants of a picture.
struct ImageForm {
  /// Throws Error if `type` is not that of an image, or leaves in doubt which axis is which.
  ImageForm(const Type& type, ImageLayout stated, const Picture& picture, bool takes_alpha);

  /// Of the input, with a picture of that size.
  [[nodiscard]] Sizes shape(PictureSize filled) const;

  ImageLayout layout;
  std::optional<int64_t> batch;
  int64_t channels = 1;
  PictureSize size;      ///< 0 where it is free
  bool is_flat = false;  ///< all pixels are along one axis
};

}  // namespace onnxray::tools
