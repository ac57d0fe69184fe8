#pragma once

#include <algorithm>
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
  void put_bytes(int field, std::string_view bytes) {
    used_ = write_bytes(room(longest_head + bytes.size()), field, bytes) - buffer_.get();
  }
  /// Writes a message of two texts, in its fields 1 and 2.
  void put_pair(int field, std::string_view first, std::string_view second);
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

  static constexpr size_t longest_head = 20;

  static char* write_varint(char* next, uint64_t number) {
    for (; number >= 0x80; number >>= 7U) *next++ = static_cast<char>(number | 0x80U);
    *next++ = static_cast<char>(number);
    return next;
  }
  static char* write_head(char* next, int field, WireType type, uint64_t varint) {
    return write_varint(write_varint(next, uint64_t{8} * field + static_cast<uint64_t>(type)), varint);
  }
  static char* write_bytes(char* next, int field, std::string_view bytes) {
    return std::copy(bytes.begin(), bytes.end(), write_head(next, field, WireType::Bytes, bytes.size()));
  }

  Mark open(int field);
  void close(const Mark& mark);
  /// The end of the buffer, with room for `count` more bytes.
  char* room(size_t count) {
    if (capacity_ - used_ < count) grow(count);
    return buffer_.get() + used_;
  }
  void grow(size_t count);
  void put_head(int field, WireType type, uint64_t varint) {
    used_ = write_head(room(longest_head), field, type, varint) - buffer_.get();
  }
  void append(std::string_view bytes);

  std::shared_ptr<char> buffer_;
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
  int at(int field) {
    if (next_ != nullptr) copy_before(field);
    return field;
  }
  void finish() { at(std::numeric_limits<int>::max()); }

 private:
  void copy_before(int field);

  MessageWriter& out_;
  Fields next_;
  uint32_t replaced_;
  const MappedFile* file_;
};

}  // namespace onnxray::io
