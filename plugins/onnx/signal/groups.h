#pragma once

// The operators on sound and pictures. Each file of this folder defines one group.

#include "onnxray/plugin.h"

namespace onnxray::ops::signals {

void register_filters(Registry& registry);
void register_image_decoder(Registry& registry);
void register_transforms(Registry& registry);

}  // namespace onnxray::ops::signals
