#pragma once

// Elements of 16 bits or fewer as unsigned codes. They form one stream of bits, the lowest first,
// so a code of 6 bits may lie in two bytes.

#include <cstdint>

namespace onnxray {

inline uint32_t read_code(const void* data, int bits, int64_t index) {
  if (bits == 16) return static_cast<const uint16_t*>(data)[index];
  const int64_t position = index * bits;
  const uint8_t* bytes = static_cast<const uint8_t*>(data) + position / 8;
  const uint32_t rest = position % 8 + bits > 8 ? uint32_t{bytes[1]} << 8U : 0;
  return ((bytes[0] | rest) >> (position % 8)) & ((1U << bits) - 1);
}

/// Keeps the lowest `bits` bits of `code`.
inline void write_code(void* data, int bits, int64_t index, uint64_t code) {
  if (bits == 16) {
    static_cast<uint16_t*>(data)[index] = static_cast<uint16_t>(code);
    return;
  }
  const int64_t position = index * bits;
  const uint32_t mask = ((1U << bits) - 1) << (position % 8);
  const uint32_t placed = static_cast<uint32_t>(code << (position % 8)) & mask;
  uint8_t* bytes = static_cast<uint8_t*>(data) + position / 8;
  bytes[0] = static_cast<uint8_t>((bytes[0] & ~mask) | placed);
  if (mask >> 8U != 0) bytes[1] = static_cast<uint8_t>((bytes[1] & ~(mask >> 8U)) | placed >> 8U);
}

}  // namespace onnxray
