#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string_view>

namespace onnxray::fuzz {

/// Writes a file into a folder of this process, where relative paths find nothing else to load, and gives its path.
inline std::string scratch_file(std::string_view name, std::string_view content) {
  static const struct Folder {
    Folder() { std::filesystem::create_directory(path); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::filesystem::path path = std::filesystem::temp_directory_path() / ("onnxray-fuzz-" + std::to_string(getpid()));
  } folder;
  const std::filesystem::path path = folder.path / name;
  std::filesystem::remove(path);  // some file systems write a truncated file to disk at once
  std::ofstream(path, std::ios::binary) << content;
  return path.string();
}

/// A file may name any other on this machine, so one with a path, even in escapes, is not tried.
inline bool may_name_a_path(std::string_view text) { return text.find_first_of("/\\") != std::string_view::npos; }

}  // namespace onnxray::fuzz
