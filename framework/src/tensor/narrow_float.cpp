#include "tensor/narrow_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace onnxray {
namespace {

constexpr int double_bias = 1023;
constexpr int double_mantissa_bits = 52;
constexpr int exponent_bias = 127;
constexpr uint32_t exponent_nan = 255;

double two_to_the(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + double_bias) << double_mantissa_bits);
}

uint32_t nan_code(const NarrowFloat& format, uint32_t sign) {
  const uint32_t sign_bit = 1U << (format.bits - 1);
  switch (format.specials) {
    case NarrowFloat::Specials::InfinityAndNan:
      return sign | (format.largest_code + 1) | (1U << (format.mantissa_bits - 1));
    case NarrowFloat::Specials::NanAtTop: return sign | (sign_bit - 1);
    default: return sign_bit;
  }
}

uint32_t overflow_code(const NarrowFloat& format, uint32_t sign, Overflow overflow) {
  const bool saturates = format.bits == 8 && overflow == Overflow::Saturate;
  if (saturates || format.specials == NarrowFloat::Specials::None) return sign | format.largest_code;
  if (format.specials == NarrowFloat::Specials::InfinityAndNan) return sign | (format.largest_code + 1);
  return nan_code(format, sign);
}

}  // namespace

const NarrowFloat* NarrowFloat::of(ElementType type) {
  static constexpr NarrowFloat half{16, 10, 15, 0x7BFF, Specials::InfinityAndNan};
  static constexpr NarrowFloat brain{16, 7, 127, 0x7F7F, Specials::InfinityAndNan};
  static constexpr NarrowFloat e4m3fn{8, 3, 7, 0x7E, Specials::NanAtTop};
  static constexpr NarrowFloat e4m3fnuz{8, 3, 8, 0x7F, Specials::NanAtNegativeZero};
  static constexpr NarrowFloat e5m2{8, 2, 15, 0x7B, Specials::InfinityAndNan};
  static constexpr NarrowFloat e5m2fnuz{8, 2, 16, 0x7F, Specials::NanAtNegativeZero};
  static constexpr NarrowFloat e2m3{6, 3, 1, 0x1F, Specials::None};
  static constexpr NarrowFloat e3m2{6, 2, 3, 0x1F, Specials::None};
  static constexpr NarrowFloat e2m1{4, 1, 1, 0x7, Specials::None};
  switch (type) {
    case ElementType::Float16: return &half;
    case ElementType::BFloat16: return &brain;
    case ElementType::Float8E4M3FN: return &e4m3fn;
    case ElementType::Float8E4M3FNUZ: return &e4m3fnuz;
    case ElementType::Float8E5M2: return &e5m2;
    case ElementType::Float8E5M2FNUZ: return &e5m2fnuz;
    case ElementType::Float6E2M3: return &e2m3;
    case ElementType::Float6E3M2: return &e3m2;
    case ElementType::Float4E2M1: return &e2m1;
    default: return nullptr;
  }
}

double NarrowFloat::decode(uint32_t code) const {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const uint32_t sign_bit = 1U << (bits - 1);
  const uint32_t magnitude = code & (sign_bit - 1);
  const double sign = (code & sign_bit) != 0 ? -1 : 1;
  if (specials == Specials::NanAtNegativeZero && code == sign_bit) return nan;
  if (magnitude > largest_code) {
    const bool infinite = specials == Specials::InfinityAndNan && magnitude == largest_code + 1;
    return infinite ? sign * std::numeric_limits<double>::infinity() : std::copysign(nan, sign);
  }
  // Subnormal numbers share the lowest exponent, and lack the leading one.
  const int exponent = std::max(static_cast<int>(magnitude >> mantissa_bits), 1);
  const uint32_t significand = magnitude - ((exponent - 1) << mantissa_bits);
  return sign * significand * two_to_the(exponent - bias - mantissa_bits);
}

uint32_t NarrowFloat::encode(double number, Overflow overflow) const {
  const uint32_t sign = std::signbit(number) ? 1U << (bits - 1) : 0;
  if (std::isnan(number)) return nan_code(*this, sign);
  const double magnitude = std::fabs(number);
  const int own_exponent = static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> double_mantissa_bits) - double_bias;
  const int exponent = std::max(own_exponent, 1 - bias);
  if (exponent > bias + 1) return overflow_code(*this, sign, overflow);
  // A significand that rounds up to the next power of two carries into the exponent.
  const auto significand = static_cast<uint32_t>(std::rint(magnitude * two_to_the(mantissa_bits - exponent)));
  const uint32_t code = ((exponent + bias - 1) << mantissa_bits) + significand;
  if (code > largest_code) return overflow_code(*this, sign, overflow);
  return code == 0 && specials == Specials::NanAtNegativeZero ? 0 : sign | code;
}

double decode_exponent(uint32_t code) {
  if (code == exponent_nan) return std::numeric_limits<double>::quiet_NaN();
  return two_to_the(static_cast<int>(code) - exponent_bias);
}

uint32_t encode_exponent(double number, Overflow overflow) {
  const double magnitude = std::fabs(number);
  const double inside = std::clamp(magnitude, two_to_the(-exponent_bias), two_to_the(exponent_bias));
  if (std::isnan(number) || (inside != magnitude && overflow == Overflow::NotFinite)) return exponent_nan;
  const int exponent = std::ilogb(inside);
  return exponent + exponent_bias + (inside > two_to_the(exponent) ? 1 : 0);
}

}  // namespace onnxray
