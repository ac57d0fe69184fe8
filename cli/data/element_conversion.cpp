#include "data/element_conversion.h"

#include <fmt/format.h>

#include <cmath>

#include "data/json_data.h"
#include "onnxray/diagnostics.h"

namespace onnxray::cli {
namespace {

bool is_real_number(ElementType type) { return is_floating(type) || is_integer(type) || type == ElementType::Bool; }

/// A long double holds every float and every 64-bit integer. `use` gets the elements in a type that loses nothing.
template <class Use> void with_exact_elements(const Tensor& tensor, const Use& use) {
  if (is_floating(tensor.element_type())) return use(tensor.to_vector<double>());
  if (tensor.element_type() == ElementType::UInt64) return use(tensor.to_vector<uint64_t>());
  use(tensor.to_vector<int64_t>());
}

bool is_kept(long double before, long double after, bool may_round) {
  if (before == after || (std::isnan(before) && std::isnan(after))) return true;
  return may_round && std::isfinite(before) && std::isfinite(after);
}

Tensor complex_parts(const Tensor& tensor) {
  const ElementType part = tensor.element_type() == ElementType::Complex64 ? ElementType::Float : ElementType::Double;
  return Tensor::borrow(part, {2 * tensor.size()}, tensor.bytes().data());
}

}  // namespace

Tensor with_element_type(const Tensor& tensor, ElementType type) {
  const ElementType stored = tensor.element_type();
  const auto is_complex = [](ElementType each) {
    return each == ElementType::Complex64 || each == ElementType::Complex128;
  };
  if (stored != type && is_complex(stored) && is_complex(type)) {
    const Tensor parts = with_element_type(complex_parts(tensor),
                                           type == ElementType::Complex64 ? ElementType::Float : ElementType::Double);
    return Tensor::borrow(type, tensor.shape(), parts.bytes().data()).clone();
  }
  if (stored == type || !is_real_number(stored) || !is_real_number(type)) return tensor;

  Tensor converted(type, tensor.shape());
  const bool may_round = is_floating(stored) && is_floating(type);
  with_exact_elements(tensor, [&](const auto& before) {
    converted.assign(before);
    with_exact_elements(converted, [&](const auto& after) {
      for (size_t i = 0; i < before.size(); ++i) {
        // The 8-bit floats turn a number that is too large into their largest.
        const auto size = std::abs(static_cast<long double>(before[i]));
        const bool saturates = may_round && bit_width(type) <= 8 && std::isfinite(size) && size > largest_of(type);
        if (is_kept(before[i], after[i], may_round) && !saturates) continue;
        Tensor element(stored, {});
        element.copy_from(tensor, static_cast<int64_t>(i), 0, 1);
        throw Error(fmt::format("it is {}, and its element {}, {}, is no {}", name_of(stored), i,
                                element_texts(element).front(), name_of(type)));
      }
    });
  });
  return converted;
}

}  // namespace onnxray::cli
