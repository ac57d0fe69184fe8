#include "onnxray/inferred.h"

namespace onnxray {
namespace {

/// Widens `type` so that it also describes `other`.
void widen_to(Type& type, const Type& other) {
  if (!type.shape || !other.shape || type.shape->size() != other.shape->size()) return type.shape.reset();
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    if ((*type.shape)[axis] != (*other.shape)[axis]) (*type.shape)[axis] = Dim::unknown();
  }
}

Type type_of_datum(const Datum& datum) {
  switch (datum.kind()) {
    case Datum::Kind::None: return Type::optional({});
    case Datum::Kind::Map:
      return Type::map(datum.keys().element_type(), Type::tensor(datum.values().element_type(), Shape{}));
    case Datum::Kind::Tensor: {
      const Sizes& sizes = datum.tensor().shape();
      return Type::tensor(datum.tensor().element_type(), Shape(sizes.begin(), sizes.end()));
    }
    default: break;
  }
  if (datum.items().empty()) return Type::sequence({});
  Type item = type_of_datum(datum.items().front());
  for (const Datum& other : datum.items()) widen_to(item, type_of_datum(other));
  return Type::sequence(std::move(item));
}

}  // namespace

Inferred Inferred::of(TensorPtr tensor) {
  Type type = Type::tensor(tensor->element_type(), Shape(tensor->shape().begin(), tensor->shape().end()));
  return {std::move(type), std::move(tensor)};
}

Inferred Inferred::of(const Datum& datum) {
  if (datum.kind() == Datum::Kind::Tensor) return of(StoredTensor::of(datum.tensor()));
  Inferred value{type_of_datum(datum)};
  if (datum.kind() == Datum::Kind::None) value.length = 0;
  if (datum.kind() != Datum::Kind::Sequence) return value;
  value.length = static_cast<int64_t>(datum.items().size());
  if (datum.items().size() <= max_elements) {
    for (const Datum& item : datum.items()) value.items.push_back(of(item));
  }
  return value;
}

}  // namespace onnxray
