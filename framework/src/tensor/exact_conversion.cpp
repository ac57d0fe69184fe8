#include "tensor/exact_conversion.h"

#include <cmath>

namespace onnxray::detail {
namespace {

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
        const auto size = std::abs(static_cast<long double>(before[i]));
        const bool saturates = may_round && bit_width(type) <= 8 && std::isfinite(size) && size > largest_of(type);
        if (saturates || !is_kept(before[i], after[i], may_round)) changed = i;
      }
    });
  });
  return changed;
}

}  // namespace onnxray::detail
