#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace onnxray::platform {

#ifdef _WIN32
inline constexpr std::string_view library_suffix = ".dll";
#else
inline constexpr std::string_view library_suffix = ".so";
#endif

struct LibraryFile {
  std::string name;  ///< as `library_path` takes it
  std::string path;
};

/// The shared libraries in `folder`, ordered by path. None if it is absent.
std::vector<LibraryFile> libraries_in(const std::string& folder);
/// The folder `lib` of the tree that this code was loaded from.
std::filesystem::path own_lib_folder();
/// Whether a reason that `library_symbol` gave is what linking against another version of this library leads to.
bool suggests_other_version(std::string_view reason);

}  // namespace onnxray::platform
