#include "io/message_writer.h"

#include <algorithm>

namespace onnxray::io {
namespace {

constexpr size_t longest_varint = 10;
constexpr size_t smallest_loan = 4096;

char* write_varint(char* next, uint64_t number) {
  for (; number >= 0x80; number >>= 7U) *next++ = static_cast<char>(number | 0x80U);
  *next++ = static_cast<char>(number);
  return next;
}

uint64_t tag_of(int field, WireType type) { return uint64_t{8} * field + static_cast<uint64_t>(type); }

}  // namespace

void MessageWriter::grow(size_t count) {
  const size_t capacity = std::max({2 * capacity_, used_ + count, size_t{4096}});
  auto* grown = static_cast<char*>(std::realloc(buffer_.get(), capacity));
  if (grown == nullptr) throw std::bad_alloc();
  static_cast<void>(buffer_.release());  // NOLINT(bugprone-unused-return-value): realloc took it
  buffer_.reset(grown);
  capacity_ = capacity;
}

void MessageWriter::put_head(int field, WireType type, uint64_t varint) {
  const char* end = write_varint(write_varint(room(2 * longest_varint), tag_of(field, type)), varint);
  used_ = end - buffer_.get();
}

void MessageWriter::append(std::string_view bytes) {
  if (bytes.empty()) return;
  std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
  used_ += bytes.size();
}

void MessageWriter::put_integer(int field, int64_t integer) { put_head(field, WireType::Varint, integer); }

void MessageWriter::put_real(int field, float real) {
  const char* end = write_varint(room(longest_varint), tag_of(field, WireType::Fixed32));
  used_ = end - buffer_.get();
  append({reinterpret_cast<const char*>(&real), sizeof(real)});
}

void MessageWriter::put_bytes(int field, std::string_view bytes) {
  char* next = write_varint(room(2 * longest_varint + bytes.size()), tag_of(field, WireType::Bytes));
  next = write_varint(next, bytes.size());
  used_ = std::copy(bytes.begin(), bytes.end(), next) - buffer_.get();
}

void MessageWriter::borrow(std::string_view bytes, const MappedFile* file) {
  if (bytes.size() < smallest_loan) return append(bytes);
  loans_.push_back({used_, {bytes, file}});
  borrowed_bytes_ += bytes.size();
}

MessageWriter::Mark MessageWriter::open(int field) {
  put_head(field, WireType::Bytes, 0);
  return {used_, loans_.size(), size()};
}

// `open` left one byte for the length. The content moves if it needs more.
void MessageWriter::close(const Mark& mark) {
  const uint64_t length = size() - mark.size;
  if (length >= 0x80) {
    const size_t extra = (std::bit_width(length) - 1) / 7;
    room(extra);
    char* content = buffer_.get() + mark.position;
    std::memmove(content + extra, content, used_ - mark.position);
    used_ += extra;
    for (size_t loan = mark.loans; loan < loans_.size(); ++loan) loans_[loan].position += extra;
  }
  write_varint(buffer_.get() + mark.position - 1, length);
}

std::vector<Piece> MessageWriter::pieces() const {
  std::vector<Piece> pieces;
  size_t done = 0;
  for (const auto& [position, piece] : loans_) {
    pieces.push_back({{buffer_.get() + done, position - done}});
    pieces.push_back(piece);
    done = position;
  }
  pieces.push_back({{buffer_.get() + done, used_ - done}});
  return pieces;
}

std::string MessageWriter::to_string() const {
  std::string text;
  text.reserve(size());
  for (const Piece& piece : pieces()) text += piece.bytes;
  return text;
}

int Splice::at(int field) {
  for (; next_ != nullptr; ++next_) {
    if (is_in(replaced_, next_->number)) continue;
    if (next_->number > field) break;
    out_.borrow(next_->whole, file_);
  }
  return field;
}

}  // namespace onnxray::io
