#pragma once

#include <memory>

#include "io/wire.h"
#include "platform/output_file.h"

namespace onnxray::io {

/// Writes protobuf's wire format, without a limit on size and without copying large payloads.
class MessageWriter {
 public:
  /// Makes room at once, which spares moving the buffer as it grows.
  void reserve(size_t count) { room(count); }
  void put_integer(int field, int64_t integer);
  void put_real(int field, float real);
  void put_bytes(int field, std::string_view bytes);
  /// Adds bytes that outlive the writer, without a tag. `file` is where they are, if they are mapped.
  void borrow(std::string_view bytes, const MappedFile* file = nullptr);
  /// Writes the message that `write_content()` produces.
  template <class Write> void put_message(int field, const Write& write_content) {
    const Mark mark = open(field);
    write_content();
    close(mark);
  }

  [[nodiscard]] uint64_t size() const { return used_ + borrowed_bytes_; }
  /// What was written, in order. Valid until more is.
  [[nodiscard]] std::vector<Piece> pieces() const;
  [[nodiscard]] std::string to_string() const;

 private:
  struct Mark {
    size_t position;
    size_t loans;
    uint64_t size;
  };
  struct Loan {
    size_t position;  ///< in the buffer, where the piece belongs
    Piece piece;
  };
  struct Free {
    void operator()(char* buffer) const { std::free(buffer); }
  };

  Mark open(int field);
  void close(const Mark& mark);
  /// The end of the buffer, with room for `count` more bytes.
  char* room(size_t count) {
    if (capacity_ - used_ < count) grow(count);
    return buffer_.get() + used_;
  }
  void grow(size_t count);
  void put_head(int field, WireType type, uint64_t varint);
  void append(std::string_view bytes);

  std::unique_ptr<char, Free> buffer_;  ///< from realloc, which grows a large block without copying it
  size_t used_ = 0;
  size_t capacity_ = 0;
  std::vector<Loan> loans_;
  uint64_t borrowed_bytes_ = 0;
};

/// Rewrites a message: the caller writes the `replaced` fields, in ascending order, and all others are copied around
/// them. So unknown fields stay, and a message that did not change gets the bytes that it had.
class Splice {
 public:
  Splice(MessageWriter& out, std::string_view source, uint32_t replaced, const MappedFile* file = nullptr)
      : out_(out), next_(source), replaced_(replaced), file_(file) {}

  /// Copies the fields that come before `field`, and returns `field`.
  int at(int field);
  void finish() { at(std::numeric_limits<int>::max()); }

 private:
  MessageWriter& out_;
  Fields next_;
  uint32_t replaced_;
  const MappedFile* file_;
};

}  // namespace onnxray::io
