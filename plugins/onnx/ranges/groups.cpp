#include "onnx/ranges/groups.h"

#include "onnx/families.h"

namespace onnxray::ops {

void register_ranges(Registry& registry) {
  bound_elementwise(registry);
  bound_layers(registry);
  bound_movement(registry);
  bound_sums(registry);
}

}  // namespace onnxray::ops
