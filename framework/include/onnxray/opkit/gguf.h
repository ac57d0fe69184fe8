#pragma once

// The block formats of GGUF files, as the specification of DequantizePacked defines them.

#include <cstdint>
#include <span>
#include <string_view>

#include "onnxray/export.h"

namespace onnxray::ops::gguf {

/// The bytes of one block. Each reader takes the offset of a field, in bytes.
class ONNXRAY_API Block {
 public:
  explicit Block(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  /// `count` bits, at most 16, from bit `first` of the field on.
  [[nodiscard]] int bits(int offset, int first, int count) const;
  /// Entry `index` of codes of `width` bits that follow each other.
  [[nodiscard]] int code(int offset, int width, int index) const { return bits(offset, index * width, width); }
  /// The same where each `run` bytes hold their first codes in their lowest bits, the next in the bits above, and so
  /// on.
  [[nodiscard]] int layered_code(int offset, int width, int run, int index) const;
  [[nodiscard]] int signed_byte(int offset) const { return static_cast<int8_t>(bytes_[offset]); }
  [[nodiscard]] float half(int offset) const;
  [[nodiscard]] float single(int offset) const;

 private:
  std::span<const uint8_t> bytes_;
};

struct Format {
  std::string_view name;
  int elements;  ///< in one block
  int bytes;
  float (*element)(const Block& block, int index);
};

/// By the name in the attribute, as `gguf:q4_0`. Null if there is none.
ONNXRAY_API const Format* find_format(std::string_view name);

}  // namespace onnxray::ops::gguf
