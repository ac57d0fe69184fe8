#include "onnxray/inferred.h"

namespace onnxray {

Inferred Inferred::of(TensorPtr tensor) {
  Type type = Type::tensor(tensor->element_type(), Shape(tensor->shape().begin(), tensor->shape().end()));
  return {std::move(type), std::move(tensor)};
}

Inferred Inferred::of(const Datum& datum) {
  if (datum.kind() == Datum::Kind::Tensor) return of(StoredTensor::of(datum.tensor()));
  Inferred value{datum.type()};
  if (datum.kind() == Datum::Kind::None) value.length = 0;
  if (datum.kind() != Datum::Kind::Sequence) return value;
  value.length = static_cast<int64_t>(datum.length());
  if (datum.length() <= max_elements) {
    for (const Datum& item : datum.items()) value.items.push_back(of(item));
  }
  return value;
}

}  // namespace onnxray
