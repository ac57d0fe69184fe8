#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "onnxray/export.h"

namespace onnxray {

/// The element types of ONNX, with the numbers of TensorProto.DataType.
enum class ElementType : int32_t {
  Unknown = 0,
  Float = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  UInt32 = 12,
  UInt64 = 13,
  Complex64 = 14,
  Complex128 = 15,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

/// The name in ONNX's text syntax (`float`, `int64`, `float8e4m3fn`), or `?`.
ONNXRAY_API std::string_view name_of(ElementType type);
/// The inverse of `name_of`, in any case. Also takes `float32` and `float64`.
ONNXRAY_API std::optional<ElementType> parse_element_type(std::string_view name);
/// The type that an attribute such as Cast's `to` names. Throws Error for a number that is no type.
ONNXRAY_API ElementType element_type_from_number(int64_t number);

/// Bits of one element; 0 for strings and unknown types.
ONNXRAY_API int bit_width(ElementType type);
/// Real floating-point types of any width.
ONNXRAY_API bool is_floating(ElementType type);
/// Integer types of any width; bool is none.
ONNXRAY_API bool is_integer(ElementType type);
/// Whether the type holds negative numbers.
ONNXRAY_API bool is_signed(ElementType type);

/// The lowest and the largest finite number of a real, integer or bool type, to the nearest double. 0 for others.
ONNXRAY_API double lowest_of(ElementType type);
ONNXRAY_API double largest_of(ElementType type);
/// Significant bits of a floating-point type, the leading one included: 24 for float. 0 for other types.
ONNXRAY_API int significand_bits(ElementType type);

/// What an 8-bit float makes of a number beyond its range: its largest, or infinity (NaN if it has none).
enum class Overflow { Saturate, NotFinite };

/// `number` as Cast would store it in a floating-point type. Other types leave it as it is.
ONNXRAY_API double round_to(ElementType type, double number);

}  // namespace onnxray
