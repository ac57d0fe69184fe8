#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "io/output_file.h"

namespace onnxray::io {

/// Where a tensor's bytes are, outside the model's file.
struct ExternalRange {
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length = {};
};

/// Throws Error if `location` is empty, absolute or climbs out of its folder.
void check_location(std::string_view location);

/// Whether `path` is in or under `folder`. Both are canonical.
bool is_inside(const std::filesystem::path& folder, const std::filesystem::path& path);

/// The data files that a model may read: those in or under its folder, once links are followed. If the model's file is
/// itself a link, its target's neighbours count too, which is how a model hub's cache is laid out.
class DataFolder {
 public:
  /// For a model that has no file.
  DataFolder() = default;
  explicit DataFolder(const std::string& model_path);

  /// The real path; nothing if there is no such file. Throws Error for one that the model may not read.
  [[nodiscard]] std::optional<std::filesystem::path> find(const std::string& location) const;
  /// Maps the file on first use. The piece lives as long as this. Throws Error unless the range is `size` bytes of it.
  [[nodiscard]] Piece read(const ExternalRange& range, uint64_t size) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path real_folder_;  ///< of the file that the model's path leads to
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace onnxray::io
