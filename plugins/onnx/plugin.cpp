#include "onnx/families.h"

ONNXRAY_PLUGIN("onnx", registry) {
  using namespace onnxray::ops;
  registry.set_newest_opset("", 29);
  register_control(registry);
  register_math(registry);
  register_nn(registry);
  register_signal(registry);
  register_tensor(registry);
  register_text(registry);
  register_training(registry);
  register_ranges(registry);
  register_continuity(registry);
}
