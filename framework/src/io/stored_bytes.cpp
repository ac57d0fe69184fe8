#include "onnxray/stored_bytes.h"

#include "io/file_tensor.h"

namespace onnxray {
namespace {

/// Nothing unless the file has the elements just as memory would.
std::optional<io::FileRange> range_in_file(const StoredTensor& tensor) {
  const auto* dense = dynamic_cast<const io::DenseFileTensor*>(&tensor);
  const ElementType type = tensor.element_type();
  if (dense == nullptr || tensor.size() == 0 || !(is_floating(type) || is_integer(type))) return {};
  try {
    const io::FileRange range = dense->raw_range();
    return std::cmp_equal(range.size, byte_size(type, tensor.size())) ? std::optional(range) : std::nullopt;
  } catch (const Error& error) {
    throw error.at(dense->place());
  }
}

io::Piece piece_in_file(const StoredTensor& tensor) {
  const std::optional<io::FileRange> range = range_in_file(tensor);
  return range ? io::Piece{range->file->part(range->offset, range->size), range->file} : io::Piece();
}

}  // namespace

std::span<const std::byte> stored_bytes(const StoredTensor& tensor) {
  const io::Piece piece = piece_in_file(tensor);
  return piece.bytes.empty() ? tensor.load().bytes() : std::as_bytes(std::span(piece.bytes));
}

std::string copy_stored_bytes(const StoredTensor& tensor, uint64_t offset, size_t most) {
  const std::optional<io::FileRange> range = range_in_file(tensor);
  const std::span<const std::byte> loaded = range ? std::span<const std::byte>() : tensor.load().bytes();
  const uint64_t size = range ? range->size : loaded.size();
  if (offset >= size) return {};
  const auto count = static_cast<size_t>(std::min<uint64_t>(most, size - offset));
  if (range) return range->file->copy(range->offset + offset, count);
  return {reinterpret_cast<const char*>(loaded.data()) + offset, count};
}

void evict_stored_bytes(const StoredTensor& tensor, std::span<const std::byte> part) {
  const io::Piece piece = piece_in_file(tensor);
  const size_t start = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(piece.bytes.data());
  if (piece.file != nullptr && start < piece.bytes.size()) piece.file->evict(piece.bytes.substr(start, part.size()));
}

}  // namespace onnxray
