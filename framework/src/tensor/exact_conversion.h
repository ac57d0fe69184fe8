#pragma once

#include "onnxray/tensor.h"

namespace onnxray::detail {

inline bool holds_real_numbers(ElementType type) {
  return is_floating(type) || is_integer(type) || type == ElementType::Bool;
}

/// Gives `target` the numbers of `source`, and returns the first element that changed on the way. Both hold real
/// numbers. It is no change if a float is rounded to a narrower float.
std::optional<size_t> assign_exactly(Tensor& target, const Tensor& source);

}  // namespace onnxray::detail
