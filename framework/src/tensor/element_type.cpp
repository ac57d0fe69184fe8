#include "onnxray/element_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "onnxray/diagnostics.h"
#include "tensor/narrow_float.h"

namespace onnxray {
namespace {

enum class NumberKind { Other, Signed, Unsigned, Floating };

struct ElementTraits {
  std::string_view name;
  int bits;
  NumberKind kind;
};

/// In the order of the types' numbers.
constexpr std::array<ElementTraits, 29> element_traits{{
    {"?", 0, NumberKind::Other},
    {"float", 32, NumberKind::Floating},
    {"uint8", 8, NumberKind::Unsigned},
    {"int8", 8, NumberKind::Signed},
    {"uint16", 16, NumberKind::Unsigned},
    {"int16", 16, NumberKind::Signed},
    {"int32", 32, NumberKind::Signed},
    {"int64", 64, NumberKind::Signed},
    {"string", 0, NumberKind::Other},
    {"bool", 8, NumberKind::Other},
    {"float16", 16, NumberKind::Floating},
    {"double", 64, NumberKind::Floating},
    {"uint32", 32, NumberKind::Unsigned},
    {"uint64", 64, NumberKind::Unsigned},
    {"complex64", 64, NumberKind::Other},
    {"complex128", 128, NumberKind::Other},
    {"bfloat16", 16, NumberKind::Floating},
    {"float8e4m3fn", 8, NumberKind::Floating},
    {"float8e4m3fnuz", 8, NumberKind::Floating},
    {"float8e5m2", 8, NumberKind::Floating},
    {"float8e5m2fnuz", 8, NumberKind::Floating},
    {"uint4", 4, NumberKind::Unsigned},
    {"int4", 4, NumberKind::Signed},
    {"float4e2m1", 4, NumberKind::Floating},
    {"float8e8m0", 8, NumberKind::Floating},
    {"uint2", 2, NumberKind::Unsigned},
    {"int2", 2, NumberKind::Signed},
    {"float6e2m3", 6, NumberKind::Floating},
    {"float6e3m2", 6, NumberKind::Floating},
}};

const ElementTraits& traits_of_element(ElementType type) {
  const auto number = static_cast<size_t>(type);
  return element_traits[number < element_traits.size() ? number : 0];
}

}  // namespace

std::string_view name_of(ElementType type) { return traits_of_element(type).name; }

std::optional<ElementType> parse_element_type(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  if (lower == "float32") return ElementType::Float;
  if (lower == "float64") return ElementType::Double;
  for (size_t number = 1; number < element_traits.size(); ++number) {
    if (element_traits[number].name == lower) return static_cast<ElementType>(number);
  }
  return std::nullopt;
}

ElementType element_type_from_number(int64_t number) {
  if (number < 1 || number >= std::ssize(element_traits)) throw Error(std::to_string(number) + " is no element type");
  return static_cast<ElementType>(number);
}

int bit_width(ElementType type) { return traits_of_element(type).bits; }

bool is_floating(ElementType type) { return traits_of_element(type).kind == NumberKind::Floating; }

bool is_integer(ElementType type) {
  const NumberKind kind = traits_of_element(type).kind;
  return kind == NumberKind::Signed || kind == NumberKind::Unsigned;
}

bool is_signed(ElementType type) {
  return traits_of_element(type).kind == NumberKind::Signed || (is_floating(type) && type != ElementType::Float8E8M0);
}

double lowest_of(ElementType type) {
  if (type == ElementType::Float8E8M0) return decode_exponent(0);
  if (!is_signed(type)) return 0;
  return is_floating(type) ? -largest_of(type) : -std::ldexp(1.0, bit_width(type) - 1);
}

double largest_of(ElementType type) {
  if (const NarrowFloat* format = NarrowFloat::of(type)) return format->decode(format->largest_code);
  switch (type) {
    case ElementType::Float: return std::numeric_limits<float>::max();
    case ElementType::Double: return std::numeric_limits<double>::max();
    case ElementType::Float8E8M0: return 0x1p127;
    case ElementType::Bool: return 1;
    default: return is_integer(type) ? std::ldexp(1.0, bit_width(type) - (is_signed(type) ? 1 : 0)) - 1 : 0;
  }
}

int significand_bits(ElementType type) {
  if (const NarrowFloat* format = NarrowFloat::of(type)) return format->mantissa_bits + 1;
  if (type == ElementType::Float) return std::numeric_limits<float>::digits;
  if (type == ElementType::Double) return std::numeric_limits<double>::digits;
  return type == ElementType::Float8E8M0 ? 1 : 0;
}

double round_to(ElementType type, double number) {
  if (type == ElementType::Float) return static_cast<float>(number);
  if (type == ElementType::Float8E8M0) return decode_exponent(encode_exponent(number, Overflow::Saturate));
  const NarrowFloat* format = NarrowFloat::of(type);
  return format != nullptr ? format->decode(format->encode(number, Overflow::Saturate)) : number;
}

}  // namespace onnxray
