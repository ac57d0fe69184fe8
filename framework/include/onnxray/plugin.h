#pragma once

// All that an operator plugin needs.

#include "onnxray/kernel_context.h"
#include "onnxray/registry.h"
#include "onnxray/shape_context.h"
#include "onnxray/version.h"

namespace onnxray {

/// A plugin, or all of one library or program. It is read before anything is known to match, so it stays plain.
struct PluginDescriptor {
  uint32_t abi;      ///< `plugin_abi`; the first field in every version
  const char* name;  ///< null where `enroll` only adds other plugins
  void (*enroll)(Registry&);
  const char* fingerprint = ONNXRAY_FINGERPRINT;
};

namespace detail {

/// A member of the list of the plugins in this library or program.
struct ONNXRAY_LOCAL LinkedPlugin {
  LinkedPlugin(const char* name, void (*enroll)(Registry&)) noexcept : descriptor{plugin_abi, name, enroll} {
    *end = this;
    end = &next;
  }
  static void enroll_all(Registry& registry) {
    for (const LinkedPlugin* plugin = first; plugin != nullptr; plugin = plugin->next)
      registry.add_plugin(plugin->descriptor);
  }

  PluginDescriptor descriptor;
  LinkedPlugin* next = nullptr;
  static inline LinkedPlugin* first = nullptr;
  static inline LinkedPlugin** end = &first;
};

}  // namespace detail
}  // namespace onnxray

/// All plugins of this library or program. The loader looks for it, and a host that has plugins linked in calls
/// `registry.add_plugin(onnxray_plugin)`.
// NOLINTNEXTLINE(misc-definitions-in-headers): the linker keeps one for each library
extern "C" ONNXRAY_ENTRY const onnxray::PluginDescriptor onnxray_plugin{onnxray::plugin_abi, nullptr,
                                                                        onnxray::detail::LinkedPlugin::enroll_all};

/// Starts the function that registers a plugin's parts: `ONNXRAY_PLUGIN("my-ops", registry) { registry.op(...); }`
/// A file, library or program may have any number of them.
#define ONNXRAY_PLUGIN(name, registry) ONNXRAY_NUMBERED_PLUGIN(name, registry, __COUNTER__)

// NOLINTBEGIN(bugprone-macro-parentheses): `registry` is a parameter's name
#define ONNXRAY_NUMBERED_PLUGIN(name, registry, number) ONNXRAY_DEFINE_PLUGIN(name, registry, number)
#define ONNXRAY_DEFINE_PLUGIN(name, registry, number)                                          \
  static void onnxray_enroll_##number(::onnxray::Registry&);                                   \
  static ::onnxray::detail::LinkedPlugin onnxray_link_##number(name, onnxray_enroll_##number); \
  static void onnxray_enroll_##number(::onnxray::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
