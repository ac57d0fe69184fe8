#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "onnxray/diagnostics.h"

namespace onnxray::io {

/// An open file, closed with its owner.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  /// False if closing the old one failed.
  bool reset(int number = -1);
  /// False, with the cause in errno, if that failed.
  [[nodiscard]] bool write_all(std::string_view bytes) const;

 private:
  int number_;
};

/// `path: cannot <action>: <what errno says>`.
Error system_failure(const std::string& path, std::string_view action);

bool is_readable(const std::string& path);

/// Tells a file from another, and from what it was before it was written to.
struct FileVersion {
  /// Nothing if there is no such file. Links are followed.
  static std::optional<FileVersion> at(const std::string& path);

  [[nodiscard]] bool is_same_file(const FileVersion& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileVersion&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  std::pair<int64_t, int64_t> modified = {};  ///< seconds and nanoseconds
};

/// The bytes of a file, which stay the same when it is replaced by renaming. Small files and pipes are read.
class MappedFile {
 public:
  /// Throws Error with the path and the cause.
  static std::shared_ptr<const MappedFile> open(const std::string& path);

  explicit MappedFile(std::string content = {}) : content_(std::move(content)), bytes_(content_) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// Of the file when it was opened.
  [[nodiscard]] const FileVersion& version() const { return version_; }
  /// Throws Error if the bytes are those of a file that has been overwritten in place.
  void check() const;
  /// Makes the bytes independent of the file. Their address stays. Throws as `check` does.
  void own() const;
  /// Says that `part` is about to be read whole.
  void fetch(std::string_view part) const;
  /// Takes `part` out of resident memory. It can still be read.
  void evict(std::string_view part) const;

 private:
  void advise(std::string_view part, int advice) const;

  std::string content_;
  std::string_view bytes_;
  std::string path_;
  FileVersion version_;
  bool is_mapped_ = false;
  mutable std::atomic<bool> is_owned_ = true;
  mutable std::mutex owning_;
};

}  // namespace onnxray::io
