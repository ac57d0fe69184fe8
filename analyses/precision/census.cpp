#include "precision/census.h"

#include <cmath>

#include "onnxray/results/precision.h"

namespace onnxray::analyses {

bool fits_float16(const ValueRange& range) { return range.magnitude() < Precision::overflow_limit; }

bool vanishes_in_float16(const ValueRange& range) {
  return range.magnitude() > 0 && range.magnitude() <= Precision::vanishing_limit;
}

void Census::add(double number) {
  ++total;
  nonzero += number != 0 ? 1 : 0;
  ValueRange& own = std::isinf(number) ? infinite : finite;
  own.low = number < own.low ? number : own.low;
  own.high = number > own.high ? number : own.high;
  const double size = std::fabs(number);
  Share* lost = nullptr;
  if (size >= Precision::overflow_limit && std::isfinite(size)) lost = &oversized;
  if (size <= Precision::vanishing_limit && size > 0) lost = &vanishing;
  if (lost != nullptr) *lost = {lost->count + 1, std::max(lost->magnitude, size)};
}

void Census::add(const Datum& datum) {
  if (datum.kind() == Datum::Kind::Sequence) {
    for (const Datum& item : datum.items()) add(item);
  }
  if (datum.kind() != Datum::Kind::Tensor) return;
  const Tensor& tensor = datum.tensor();
  const ElementType type = tensor.element_type();
  if (!is_floating(type) && !is_integer(type) && type != ElementType::Bool) return;
  // In pieces, so that a large weight is never copied as a whole.
  constexpr int64_t piece = int64_t{1} << 16;
  for (int64_t start = 0; start < tensor.size(); start += piece) {
    const Tensor part =
        Tensor::borrow(type, {std::min(piece, tensor.size() - start)}, tensor.bytes().data() + byte_size(type, start));
    for (const double number : part.to_vector<double>()) add(number);
  }
}

std::optional<ValueRange> Census::range() const {
  const ValueRange all = hull(finite, infinite);
  return all.low <= all.high ? std::optional(all) : std::nullopt;
}

ValueRange Census::finite_range() const { return finite.low <= finite.high ? finite : ValueRange{0, 0}; }

}  // namespace onnxray::analyses
