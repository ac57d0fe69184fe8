#include "onnx/signal/groups.h"

#include "onnx/families.h"

namespace onnxray::ops {

void register_signal(Registry& registry) {
  signals::register_filters(registry);
  signals::register_image_decoder(registry);
  signals::register_transforms(registry);
}

}  // namespace onnxray::ops
