#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>

namespace onnxray {

/// `count` as the length of a container, for one that may be longer than any tensor that exists. Where size_t has 32
/// bits, a plain conversion would silently give a short one. Throws std::bad_alloc if no memory can hold that many.
inline size_t buffer_length(int64_t count) {
  if (count < 0 || count > std::numeric_limits<std::ptrdiff_t>::max()) throw std::bad_alloc();
  return static_cast<size_t>(count);
}

}  // namespace onnxray
