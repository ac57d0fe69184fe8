#include "io/message_writer.h"

#include <utility>

#include "graph/arena.h"

namespace onnxray::io {
namespace {

constexpr size_t smallest_loan = 4096;

size_t varint_size(uint64_t number) { return (std::bit_width(number | 1U) + 6) / 7; }

}  // namespace

void MessageWriter::grow(size_t count) {
  const size_t capacity = std::max({2 * capacity_, used_ + count, size_t{4096}});
  const auto grown = std::reinterpret_pointer_cast<char>(detail::dense_block(capacity));
  std::copy_n(buffer_.get(), used_, grown.get());
  buffer_ = grown;
  capacity_ = capacity;
}

void MessageWriter::append(std::string_view bytes) {
  if (bytes.empty()) return;
  std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
  used_ += bytes.size();
}

void MessageWriter::put_integer(int field, int64_t integer) { put_head(field, WireType::Varint, integer); }

void MessageWriter::put_real(int field, float real) {
  const char* end = write_varint(room(longest_head), uint64_t{8} * field + static_cast<uint64_t>(WireType::Fixed32));
  used_ = end - buffer_.get();
  append({reinterpret_cast<const char*>(&real), sizeof(real)});
}

void MessageWriter::put_pair(int field, std::string_view first, std::string_view second) {
  const size_t length = 2 + varint_size(first.size()) + first.size() + varint_size(second.size()) + second.size();
  char* next = write_head(room(longest_head + length), field, WireType::Bytes, length);
  used_ = write_bytes(write_bytes(next, 1, first), 2, second) - buffer_.get();
}

void MessageWriter::borrow(std::string_view bytes, const MappedFile* file) {
  if (file != nullptr) file->require(bytes);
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
    const size_t extra = varint_size(length) - 1;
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

void Splice::copy_before(int field) {
  std::string_view run;
  for (; next_ != nullptr; ++next_) {
    if (is_in(replaced_, next_->number)) continue;
    if (next_->number > field) break;
    if (run.data() + run.size() != next_->whole.data())
      out_.borrow(std::exchange(run, next_->whole.substr(0, 0)), file_);
    run = {run.data(), run.size() + next_->whole.size()};
  }
  out_.borrow(run, file_);
}

}  // namespace onnxray::io
