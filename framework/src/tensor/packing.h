#pragma once

// Elements of 16 bits or fewer as unsigned codes. Within a byte, the first element has the lowest bits.

#include <cstdint>

namespace onnxray {

inline uint32_t read_code(const void* data, int bits, int64_t index) {
  if (bits == 16) return static_cast<const uint16_t*>(data)[index];
  const int64_t position = index * bits;
  return (static_cast<const uint8_t*>(data)[position / 8] >> (position % 8)) & ((1U << bits) - 1);
}

/// Keeps the lowest `bits` bits of `code`.
inline void write_code(void* data, int bits, int64_t index, uint64_t code) {
  if (bits == 16) {
    static_cast<uint16_t*>(data)[index] = static_cast<uint16_t>(code);
    return;
  }
  const int64_t position = index * bits;
  const uint32_t mask = ((1U << bits) - 1) << (position % 8);
  uint8_t& byte = static_cast<uint8_t*>(data)[position / 8];
  byte = static_cast<uint8_t>((byte & ~mask) | ((code << (position % 8)) & mask));
}

}  // namespace onnxray
