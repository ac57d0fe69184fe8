#include "onnxray/plugin.h"

ONNXRAY_PLUGIN("onnx-ml", registry) { registry.set_newest_opset("ai.onnx.ml", 5); }
