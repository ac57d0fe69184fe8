#pragma once

#include <span>
#include <string_view>

namespace onnxray::platform {

/// A plugin that is part of the program. An empty file at its path stands for it, so that it is found like any other.
struct LinkedLibrary {
  std::string_view path;
  const void* descriptor;
};

/// Each program defines this; web/CMakeLists.txt writes the list.
std::span<const LinkedLibrary> linked_libraries();

}  // namespace onnxray::platform
