#include "onnxray/type.h"

namespace onnxray {

Type Type::tensor(ElementType element_type, std::optional<Shape> shape) {
  return {Kind::Tensor, element_type, std::move(shape)};
}

Type Type::sequence(Type item) {
  return {Kind::Sequence, ElementType::Unknown, {}, std::make_shared<const Type>(std::move(item))};
}

Type Type::optional(Type content) {
  return {Kind::Optional, ElementType::Unknown, {}, std::make_shared<const Type>(std::move(content))};
}

Type Type::map(ElementType key, Type value) {
  return {Kind::Map, key, {}, std::make_shared<const Type>(std::move(value))};
}

Dim Type::byte_size() const {
  const int bits = bit_width(element_type);
  if (!is_tensor() || !shape || bits == 0) return Dim::unknown();
  return bits >= 8 ? product(*shape) * (bits / 8) : ceil_div(product(*shape), 8 / bits);
}

std::string Type::to_string() const {
  const std::string content = inner ? inner->to_string() : "?";
  const std::string element(name_of(element_type));
  switch (kind) {
    case Kind::Tensor: return element + (shape ? onnxray::to_string(*shape) : "[...]");
    case Kind::SparseTensor: return "sparse_tensor(" + tensor(element_type, shape).to_string() + ")";
    case Kind::Sequence: return "seq(" + content + ")";
    case Kind::Optional: return "optional(" + content + ")";
    case Kind::Map: return "map(" + element + ", " + content + ")";
    case Kind::Opaque: return "opaque";
    default: return "?";
  }
}

}  // namespace onnxray
