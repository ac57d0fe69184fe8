#pragma once

#include "onnxray/element_type.h"

namespace onnxray {

/// The encoding of a signed floating-point type of 16 bits or fewer.
struct NarrowFloat {
  enum class Specials { InfinityAndNan, NanAtTop, NanAtNegativeZero, None };

  /// Null if `type` is not such a type.
  static const NarrowFloat* of(ElementType type);

  [[nodiscard]] double decode(uint32_t code) const;
  /// Rounds to nearest even.
  [[nodiscard]] uint32_t encode(double number, Overflow overflow) const;

  int bits;
  int mantissa_bits;
  int bias;
  uint32_t largest_code;
  Specials specials;
};

/// Float8E8M0 holds a power of two and no sign. Encoding rounds up.
double decode_exponent(uint32_t code);
uint32_t encode_exponent(double number, Overflow overflow);

}  // namespace onnxray
