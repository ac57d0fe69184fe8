// The traits `Reads` and `Elements` of the standard operator sets, whose operators share most rules.

#include "onnxray/plugin.h"

#include "reads/rules.h"

ONNXRAY_PLUGIN("reads", registry) {
  using namespace onnxray::ops::reads;
  register_attention(registry);
  register_elementwise(registry);
  register_layers(registry);
  register_movement(registry);
  register_windows(registry);
}
