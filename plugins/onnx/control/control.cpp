#include "control.h"

#include "onnx/families.h"

namespace onnxray::ops {

void register_control(Registry& registry) {
  control::register_branches(registry);
  control::register_loop(registry);
  control::register_scan(registry);
  control::register_sequence_map(registry);
  control::register_sequences(registry);
  control::register_sequence_splits(registry);
  control::register_optionals(registry);
}

}  // namespace onnxray::ops
