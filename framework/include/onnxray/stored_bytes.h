#pragma once

// For a backend that packs weights into a form of its own, and so wants no other copy of them in memory.

#include "onnxray/tensor.h"

namespace onnxray {

/// The packed elements, where they lie in the file if they can be read there. Unlike those of `load()`, they may be
/// unaligned. They live as long as the tensor. Throws as `load()` does.
ONNXRAY_API std::span<const std::byte> stored_bytes(const StoredTensor& tensor);

/// A copy of `most` of those bytes from `offset` on, or fewer at their end. It reads no others, even in WebAssembly,
/// where nothing is mapped. Throws as `load()` does.
ONNXRAY_API std::string copy_stored_bytes(const StoredTensor& tensor, uint64_t offset, size_t most);

/// Takes a part of those bytes out of resident memory, if a mapped file holds them. They can still be read.
ONNXRAY_API void evict_stored_bytes(const StoredTensor& tensor, std::span<const std::byte> part);

}  // namespace onnxray
