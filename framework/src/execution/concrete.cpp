#include "onnxray/execution/concrete.h"

#include <fmt/format.h>

#include <algorithm>

namespace onnxray::execution {

std::optional<Sizes> extents_of(const Type& type) {
  if (!type.is_tensor() || !type.shape || type.element_type == ElementType::Unknown) return std::nullopt;
  Sizes sizes;
  sizes.reserve(type.shape->size());
  for (const Dim& dim : *type.shape) {
    if (!dim.is_integer()) return std::nullopt;
    sizes.push_back(dim.integer());
  }
  return sizes;
}

Type type_of(const Tensor& tensor) {
  return Type::tensor(tensor.element_type(), Shape(tensor.shape().begin(), tensor.shape().end()));
}

std::string describe(const Datum& datum) {
  switch (datum.kind()) {
    case Datum::Kind::Tensor: return type_of(datum.tensor()).to_string();
    case Datum::Kind::Sequence: return fmt::format("a sequence of {}", datum.items().size());
    case Datum::Kind::Map: return fmt::format("a map of {}", datum.keys().size());
    default: return "nothing";
  }
}

bool fits(const Datum& datum, const Type& type) {
  switch (type.kind) {
    case Type::Kind::Tensor: break;
    case Type::Kind::Sequence: return datum.kind() == Datum::Kind::Sequence;
    case Type::Kind::Map: return datum.kind() == Datum::Kind::Map;
    case Type::Kind::Optional: return datum.kind() == Datum::Kind::None || !type.inner || fits(datum, *type.inner);
    default: return true;
  }
  if (datum.kind() != Datum::Kind::Tensor) return false;
  const Tensor& tensor = datum.tensor();
  if (type.element_type != ElementType::Unknown && type.element_type != tensor.element_type()) return false;
  return !type.shape || std::equal(type.shape->begin(), type.shape->end(), tensor.shape().begin(), tensor.shape().end(),
                                   [](const Dim& dim, int64_t size) { return !dim.is_integer() || dim == size; });
}

}  // namespace onnxray::execution
