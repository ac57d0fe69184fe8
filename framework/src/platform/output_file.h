#pragma once

#include <span>

#include "platform/mapped_file.h"

namespace onnxray::io {

/// Bytes to be written, and the mapped file that they lie in, if any.
struct Piece {
  std::string_view bytes;
  const MappedFile* file = nullptr;
};

/// A file that takes the place of `path` on `commit`, and otherwise leaves no trace. A link at `path` is replaced, not
/// followed. Devices and pipes are written directly. Failures throw Error with the path and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] bool is_stream() const { return is_stream_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  /// A mapped piece passes through resident memory a few megabytes at a time.
  void write(const Piece& piece);
  /// The same for many, of which the short ones share system calls.
  void write_each(std::span<const Piece> pieces);
  /// Waits until the content is on the disk.
  void flush();
  void commit();
  /// The same, but throws Error if a file has taken the name meanwhile.
  void commit_as_new();

 private:
  /// Each system has its own, with the destructor and the commits.
  void open();
  void close_under_temporary_name();
  template <class Create> void take_temporary_name(const Create& create);

  std::string path_;
  std::string temporary_;  ///< empty while the file has no name
  Descriptor file_;
  uint64_t size_ = 0;
  bool is_stream_ = false;
};

}  // namespace onnxray::io
