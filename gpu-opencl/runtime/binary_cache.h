#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace onnxray::opencl {

/// Compiled programs on disk. Several processes may share a folder. Any failure only costs a compilation.
class BinaryCache {
 public:
  /// In ONNXRAY_CACHE_DIR, or else the user's cache folder.
  BinaryCache();

  /// Nothing unless an entry is whole, and was stored under exactly this key.
  [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, const std::string& binary);

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
  void prune() const;

  std::filesystem::path folder_;
  bool is_pruned_ = false;
};

}  // namespace onnxray::opencl
