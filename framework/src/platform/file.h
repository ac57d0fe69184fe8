#pragma once

// Files as the operating system has them. Each system's folder implements this. Paths are UTF-8.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "onnxray/diagnostics.h"

namespace onnxray::io {

/// Tells a file from another, and from what it was before it was written to.
struct FileVersion {
  /// Nothing if there is no such file. Links are followed.
  static std::optional<FileVersion> at(const std::filesystem::path& path);

  [[nodiscard]] bool is_same_file(const FileVersion& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileVersion&) const = default;

  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  std::pair<int64_t, int64_t> modified = {};  ///< seconds and nanoseconds
};

struct FileStatus {
  /// A stream is a pipe or a terminal.
  enum class Kind { Regular, Folder, Stream, Device };

  Kind kind;
  FileVersion version;
};

/// An open file, closed with its owner. After a failure, `system_failure` knows the cause.
class Descriptor {
 public:
#ifdef _WIN32
  using Number = intptr_t;
#else
  using Number = int;
#endif

  static Descriptor open_to_read(const std::string& path);

  explicit Descriptor(Number number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] Number get() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ != -1; }
  /// False if closing the old one failed.
  bool reset(Number number = -1);
  [[nodiscard]] std::optional<FileStatus> status() const;
  /// The number of bytes: 0 at the end, and -1 on failure.
  [[nodiscard]] int64_t read(std::span<char> buffer) const;
  [[nodiscard]] bool write_all(std::string_view bytes) const;
  /// Writes the parts, or some bytes from their start, with as few calls as can be. The number of bytes.
  [[nodiscard]] size_t write_some(std::span<const std::string_view> parts) const;
  /// Moves on, which leaves zeros.
  [[nodiscard]] bool skip(int64_t bytes) const;
  /// Waits until the content is on the disk.
  [[nodiscard]] bool flush() const;

 private:
  Number number_;
};

/// `path: cannot <action>: <the cause of this thread's last failure>`.
Error system_failure(const std::string& path, std::string_view action);

bool is_readable(const std::string& path);
/// The absolute path without links, as `std::filesystem::canonical`, which sees no links under MinGW.
std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& failure);

}  // namespace onnxray::io
