#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "platform/file.h"

namespace onnxray::io {

/// The bytes of a file, which stay the same when it is replaced by renaming. Small files and pipes are read.
class MappedFile {
 public:
  /// Throws Error with the path and the cause.
  static std::shared_ptr<const MappedFile> open(const std::string& path);
  // A system that cannot map files reads less with the next two.
  /// Of `bytes()`, the raw data of the main graph's initializers may be read only after `require`.
  static std::shared_ptr<const MappedFile> open_model(const std::string& path);
  /// `bytes()` may be empty: ask `size`, `part` and `copy`.
  static std::shared_ptr<const MappedFile> open_data(const std::string& path);

  explicit MappedFile(std::string content = {}) : content_(std::move(content)), bytes_(content_) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] uint64_t size() const;
  /// A range inside the file. It lives as long as this.
  [[nodiscard]] std::string_view part(uint64_t offset, uint64_t count) const;
  /// The same, without keeping it in memory.
  [[nodiscard]] std::string copy(uint64_t offset, size_t count) const;
  /// Makes `part` of `bytes()` readable.
  void require(std::string_view part) const;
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
  /// Each system has its own, with the destructor, `own`, `fetch` and `evict`.
  void map(const Descriptor& file, size_t size);

  struct Parts;

  std::string content_;
  std::string_view bytes_;
  std::string path_;
  FileVersion version_;
  Descriptor write_lock_;         ///< on Windows, where it keeps other programs from changing the bytes
  std::shared_ptr<Parts> parts_;  ///< in WebAssembly: what has been read
  bool is_mapped_ = false;
  mutable std::atomic<bool> is_owned_ = true;
  mutable std::mutex owning_;
};

}  // namespace onnxray::io
