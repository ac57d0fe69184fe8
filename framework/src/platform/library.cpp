// The names of shared libraries.

#include "platform/library.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/platform.h"

namespace onnxray::platform {
namespace {

constexpr std::string_view library_prefix = "lib";

}  // namespace

std::string library_path(std::string_view folder, std::string_view name) {
  return fmt::format("{}/{}{}{}", folder, library_prefix, name, library_suffix);
}

std::vector<LibraryFile> libraries_in(const std::string& folder) {
  std::vector<LibraryFile> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() != library_suffix) continue;
    const std::string stem = entry.path().stem().string();
    files.push_back({stem.substr(stem.starts_with(library_prefix) ? library_prefix.size() : 0), entry.path().string()});
  }
  std::ranges::sort(files, {}, &LibraryFile::path);
  return files;
}

}  // namespace onnxray::platform
