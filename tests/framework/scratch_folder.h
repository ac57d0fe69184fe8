#pragma once

#include <filesystem>
#include <random>
#include <string>

namespace onnxray::testing {

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directories(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path); }
  std::string operator/(const char* name) const { return (path / name).string(); }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("onnxray fïles 模型 " + std::to_string(std::random_device()()));
};

}  // namespace onnxray::testing
