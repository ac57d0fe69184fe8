#include "tensor/exact_conversion.h"

#include <cmath>
#include <limits>
#include <utility>

namespace onnxray::detail {
namespace {

/// `use` gets the elements in a type that loses nothing.
template <class Use> void with_exact_elements(const Tensor& tensor, const Use& use) {
  if (is_floating(tensor.element_type())) return use(tensor.to_vector<double>());
  if (tensor.element_type() == ElementType::UInt64) return use(tensor.to_vector<uint64_t>());
  use(tensor.to_vector<int64_t>());
}

template <class A, class B> bool is_same_number(A a, B b) {
  if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
    return std::cmp_equal(a, b);
  } else if constexpr (std::is_integral_v<A>) {
    // The largest integers round up to a double that none of them is.
    return static_cast<double>(a) == b && b < static_cast<double>(std::numeric_limits<A>::max()) &&
           a == static_cast<A>(b);
  } else if constexpr (std::is_integral_v<B>) {
    return is_same_number(b, a);
  } else {
    return a == b || (std::isnan(a) && std::isnan(b));
  }
}

template <class A, class B> bool is_kept(A before, B after, bool may_round) {
  return is_same_number(before, after) ||
         (may_round && std::isfinite(static_cast<double>(before)) && std::isfinite(static_cast<double>(after)));
}

}  // namespace

std::optional<size_t> assign_exactly(Tensor& target, const Tensor& source) {
  const ElementType type = target.element_type();
  const bool may_round = is_floating(source.element_type()) && is_floating(type);
  std::optional<size_t> changed;
  with_exact_elements(source, [&](const auto& before) {
    target.assign(before);
    with_exact_elements(target, [&](const auto& after) {
      for (size_t i = 0; !changed && i < before.size(); ++i) {
        // The 8-bit floats turn a number that is too large into their largest.
        const auto size = std::abs(static_cast<double>(before[i]));
        const bool saturates = may_round && bit_width(type) <= 8 && std::isfinite(size) && size > largest_of(type);
        if (saturates || !is_kept(before[i], after[i], may_round)) changed = i;
      }
    });
  });
  return changed;
}

}  // namespace onnxray::detail
