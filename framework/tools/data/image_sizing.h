#pragma once

#include "data/picture.h"

namespace onnxray::tools {

class ModelDescription;

/// Resizes and crops the picture as the model's preprocessor_config.json says. If that does not give the sizes that
/// are not 0 in `fixed`, it is stretched to them instead.
/// Throws Error if the file asks for another step, such as padding, unless the picture has the fixed sizes already.
void fit_picture(Picture& picture, PictureSize fixed, const ModelDescription& description);

}  // namespace onnxray::tools
