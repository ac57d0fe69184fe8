#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "platform/output_file.h"

namespace onnxray::io {

/// Where a tensor's bytes are, outside the model's file.
struct ExternalRange {
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length = {};
};

/// Where a tensor's bytes are, in a file that is open.
struct FileRange {
  const MappedFile* file;
  uint64_t offset;
  uint64_t size;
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

  /// Notes that a tensor has its data at `location`, and which file is there now.
  void list(const std::string& location) const;
  /// Whether one of those locations names the file at `path`, which need not exist.
  [[nodiscard]] bool lists(const std::string& path) const;
  /// Whether `location` has another file than when it was listed, or has lost the one that was read.
  [[nodiscard]] bool has_changed(const std::string& location) const;

  /// The real path; nothing if there is no such file. Throws Error for one that the model may not read.
  [[nodiscard]] std::optional<std::filesystem::path> find(const std::string& location) const;
  /// The listed locations at which there is no file.
  [[nodiscard]] std::vector<std::string> missing() const;
  /// Maps the file on first use, for as long as this lives. Throws Error unless the range is `size` bytes of it.
  [[nodiscard]] FileRange locate(const ExternalRange& range, uint64_t size) const;
  /// `MappedFile::check` for each file that has been read.
  void check() const;
  /// `MappedFile::own` for each listed file that the model may read, and for those that turn up later.
  void own() const;

 private:
  struct DataFile {
    std::optional<FileVersion> version;  ///< nothing for as long as it is absent
    std::shared_ptr<const MappedFile> content;
    bool is_examined = false;  ///< and found to be no failed download
  };

  [[nodiscard]] std::optional<FileVersion> version_at(const std::string& location) const;
  void open(const std::filesystem::path& path, const std::string& location, DataFile& file) const;

  std::filesystem::path folder_;
  std::filesystem::path real_folder_;  ///< of the file that the model's path leads to
  mutable std::mutex mutex_;
  mutable std::map<std::string, DataFile> files_;
  mutable bool owns_files_ = false;
};

}  // namespace onnxray::io
