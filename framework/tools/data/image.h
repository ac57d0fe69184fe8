#pragma once

#include "data/image_form.h"
#include "data/normalization.h"
#include "onnxray/tools/data.h"

namespace onnxray::tools {

struct DecodedImage {
  Tensor tensor;
  bool is_opaque;  ///< if not, the tensor has the colours that are stored under the transparency
};

/// An image file as an input of `type`. Integer types get the levels as they are stored.
/// Throws Error if the file is damaged, `type` is not that of an image, or nothing says how to normalize its colours.
DecodedImage decode_image(std::string_view file, const Type& type, const DataOptions& options,
                          const ModelDescription& description);

}  // namespace onnxray::tools
