// Nothing can be loaded, so the only libraries are those that were linked in.

#include "platform/library.h"

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"
#include "platform/wasm/linked_libraries.h"

namespace onnxray::platform {

const void* library_symbol(const std::string& path, const char* symbol) {
  for (const LinkedLibrary& library : linked_libraries()) {
    if (library.path == path) return symbol == std::string_view("onnxray_plugin") ? library.descriptor : nullptr;
  }
  throw Error("WebAssembly cannot load libraries");
}

std::filesystem::path own_lib_folder() { return "/lib"; }

bool suggests_other_version(std::string_view /*reason*/) { return false; }

}  // namespace onnxray::platform
