// The members of Tensor that convert elements.

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <type_traits>

#include "onnxray/diagnostics.h"
#include "onnxray/tensor.h"
#include "tensor/narrow_float.h"
#include "tensor/packing.h"

namespace onnxray {
namespace {

/// The bits of the integer part. C++ leaves what is out of range undefined; here it becomes the nearest end.
uint64_t truncate_to_bits(double number, bool as_unsigned) {
  if (std::isnan(number)) return 0;
  if (number <= -0x1p63) return uint64_t{1} << 63;
  if (number < 0x1p63) return static_cast<uint64_t>(static_cast<int64_t>(number));
  if (!as_unsigned) return std::numeric_limits<int64_t>::max();
  return number < 0x1p64 ? static_cast<uint64_t>(number) : std::numeric_limits<uint64_t>::max();
}

template <class To, class From> To convert_number(From number) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return static_cast<To>(truncate_to_bits(number, std::is_same_v<To, uint64_t>));
  } else {
    return static_cast<To>(number);  // NOLINT(bugprone-signed-char-misuse): int8 elements are numbers
  }
}

template <class From, class To> void convert_numbers(const void* source, void* target, int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  for (int64_t index = 0; index < count; ++index) to[index] = convert_number<To>(from[index]);
}

/// Calls `visit` with a number of the C++ type that `type` stands for. Returns false if there is none.
template <class Visit> bool visit_native(ElementType type, Visit visit) {
  switch (type) {
    case ElementType::Float: return visit(float{}), true;
    case ElementType::Double: return visit(double{}), true;
    case ElementType::Int8: return visit(int8_t{}), true;
    case ElementType::Int16: return visit(int16_t{}), true;
    case ElementType::Int32: return visit(int32_t{}), true;
    case ElementType::Int64: return visit(int64_t{}), true;
    case ElementType::UInt8: return visit(uint8_t{}), true;
    case ElementType::UInt16: return visit(uint16_t{}), true;
    case ElementType::UInt32: return visit(uint32_t{}), true;
    case ElementType::UInt64: return visit(uint64_t{}), true;
    default: return false;
  }
}

void require_numbers(ElementType type) {
  if (is_floating(type) || is_integer(type) || type == ElementType::Bool) return;
  throw Error(fmt::format("expected a tensor of real numbers, not of {}", name_of(type)));
}

/// For the types that C++ lacks, and bool, whose bytes may hold anything.
class ElementCodec {
 public:
  explicit ElementCodec(ElementType type) : type_(type), format_(NarrowFloat::of(type)), bits_(bit_width(type)) {}

  [[nodiscard]] double read(const void* data, int64_t index) const {
    const uint32_t code = read_code(data, bits_, index);
    if (format_ != nullptr) return format_->decode(code);
    if (type_ == ElementType::Float8E8M0) return decode_exponent(code);
    if (type_ == ElementType::Bool) return code != 0 ? 1 : 0;
    const bool negative = (code >> (bits_ - 1)) != 0 && is_signed(type_);
    return static_cast<int>(code) - (negative ? 1 << bits_ : 0);
  }

  template <class T> void write(void* data, int64_t index, T number, Overflow overflow) const {
    write_code(data, bits_, index, code_of(number, overflow));
  }

 private:
  template <class T> [[nodiscard]] uint64_t code_of(T number, Overflow overflow) const {
    if (format_ != nullptr) return format_->encode(static_cast<double>(number), overflow);
    if (type_ == ElementType::Float8E8M0) return encode_exponent(static_cast<double>(number), overflow);
    if (type_ == ElementType::Bool) return number != 0 ? 1 : 0;
    return convert_number<uint64_t>(number);
  }

  ElementType type_;
  const NarrowFloat* format_;
  int bits_;
};

}  // namespace

template <class T> std::vector<T> Tensor::to_vector() const {
  require_numbers(type_);
  std::vector<T> elements(size_);
  T* target = elements.data();
  const void* source = this->elements();
  if (!visit_native(type_, [&](auto own) { convert_numbers<decltype(own), T>(source, target, size_); })) {
    const ElementCodec codec(type_);
    for (int64_t index = 0; index < size_; ++index) target[index] = convert_number<T>(codec.read(source, index));
  }
  return elements;
}

template <class T> T Tensor::item() const {
  if (size_ != 1) throw Error(fmt::format("expected a tensor of one element, not of {}", size_));
  return to_vector<T>()[0];
}

template <class T> void Tensor::assign(const std::vector<T>& elements, Overflow overflow) {
  require_numbers(type_);
  check_count(shape_, elements.size());
  const T* source = elements.data();
  if (visit_native(type_, [&](auto own) { convert_numbers<T, decltype(own)>(source, this->elements(), size_); }))
    return;
  if (size_ > 0) mutable_bytes().back() = std::byte{0};  // the padding after packed elements
  const ElementCodec codec(type_);
  for (int64_t index = 0; index < size_; ++index) codec.write(this->elements(), index, source[index], overflow);
}

template ONNXRAY_API std::vector<float> Tensor::to_vector() const;
template ONNXRAY_API std::vector<double> Tensor::to_vector() const;
template ONNXRAY_API std::vector<int64_t> Tensor::to_vector() const;
template ONNXRAY_API std::vector<uint64_t> Tensor::to_vector() const;
template ONNXRAY_API float Tensor::item() const;
template ONNXRAY_API double Tensor::item() const;
template ONNXRAY_API int64_t Tensor::item() const;
template ONNXRAY_API uint64_t Tensor::item() const;
template ONNXRAY_API void Tensor::assign(const std::vector<float>&, Overflow);
template ONNXRAY_API void Tensor::assign(const std::vector<double>&, Overflow);
template ONNXRAY_API void Tensor::assign(const std::vector<int64_t>&, Overflow);
template ONNXRAY_API void Tensor::assign(const std::vector<uint64_t>&, Overflow);

}  // namespace onnxray
