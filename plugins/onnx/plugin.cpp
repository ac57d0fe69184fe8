#include "onnx/costs.h"
#include "onnx/families.h"
#include "onnxray/pattern.h"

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
  register_forerunners(registry);
  register_costs(registry);
  // Before opset 7, only the second operand of arithmetic broadcast.
  for (const char* name : {"Add", "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Max", "Mean", "Min", "Mul",
                           "Or", "Sum", "Xor"})
    registry.attach<onnxray::Commutative>("", name, true, {7});
}
