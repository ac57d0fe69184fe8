#pragma once

// All that an operator plugin needs.

#include "onnxray/kernel_context.h"
#include "onnxray/registry.h"
#include "onnxray/shape_context.h"

namespace onnxray {

/// Changes whenever a plugin must be rebuilt.
inline constexpr uint32_t plugin_abi = 1;

/// What a plugin library exports, as `onnxray_plugin`. `abi` stays the first field in every version.
struct PluginDescriptor {
  uint32_t abi;
  const char* name;
  void (*enroll)(Registry&);
};

}  // namespace onnxray

/// Starts the function that registers a plugin's parts: `ONNXRAY_PLUGIN("my-ops", registry) { registry.op(...); }`
// NOLINTBEGIN(bugprone-macro-parentheses): `registry` is a parameter's name
#define ONNXRAY_PLUGIN(name, registry)                                                                 \
  static void onnxray_enroll(::onnxray::Registry&);                                                    \
  extern "C" ONNXRAY_API const ::onnxray::PluginDescriptor onnxray_plugin{::onnxray::plugin_abi, name, \
                                                                          onnxray_enroll};             \
  static void onnxray_enroll(::onnxray::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
