#include "onnxray/stored_bytes.h"

#include "io/file_tensor.h"

namespace onnxray {
namespace {

/// Empty unless the file has the elements just as memory would.
io::Piece piece_in_file(const StoredTensor& tensor) {
  const auto* dense = dynamic_cast<const io::DenseFileTensor*>(&tensor);
  const ElementType type = tensor.element_type();
  if (dense == nullptr || tensor.size() == 0 || !(is_floating(type) || is_integer(type))) return {};
  try {
    const io::Piece piece = dense->raw();
    return std::ssize(piece.bytes) == byte_size(type, tensor.size()) ? piece : io::Piece();
  } catch (const Error& error) {
    throw error.at(dense->place());
  }
}

}  // namespace

std::span<const std::byte> stored_bytes(const StoredTensor& tensor) {
  const io::Piece piece = piece_in_file(tensor);
  return piece.bytes.empty() ? tensor.load().bytes() : std::as_bytes(std::span(piece.bytes));
}

void evict_stored_bytes(const StoredTensor& tensor, std::span<const std::byte> part) {
  const io::Piece piece = piece_in_file(tensor);
  const size_t start = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(piece.bytes.data());
  if (piece.file != nullptr && start < piece.bytes.size()) piece.file->evict(piece.bytes.substr(start, part.size()));
}

}  // namespace onnxray
