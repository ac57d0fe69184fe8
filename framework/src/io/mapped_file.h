#pragma once

#include <memory>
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

 private:
  int number_;
};

/// `path: cannot <action>: <what errno says>`.
Error system_failure(const std::string& path, std::string_view action);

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
  /// Says that `part` is about to be read whole.
  void fetch(std::string_view part) const;
  /// Takes `part` out of resident memory. It can still be read.
  void evict(std::string_view part) const;

 private:
  void advise(std::string_view part, int advice) const;

  std::string content_;
  std::string_view bytes_;
  bool is_mapped_ = false;
};

}  // namespace onnxray::io
