#include "onnxray/plugin.h"

ONNXRAY_PLUGIN("microsoft", registry) { registry.set_newest_opset("com.microsoft", 1); }
