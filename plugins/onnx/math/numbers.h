#pragma once

// Kernels compute in two types: `double` for all floats, and `Whole` for all integers and bool. They read their inputs
// before they write, so each can run in place.

#include <cmath>
#include <type_traits>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::math {

/// Holds every int64 and every uint64.
using Whole = __int128;

/// The elements of `tensor`. T is double or Whole.
template <class T> std::vector<T> numbers_of(const Tensor& tensor) {
  if constexpr (std::is_same_v<T, double>) {
    return tensor.to_vector<double>();
  } else if (tensor.element_type() == ElementType::UInt64) {
    return {tensor.data<uint64_t>().begin(), tensor.data<uint64_t>().end()};
  } else {
    const std::vector<int64_t> numbers = tensor.to_vector<int64_t>();
    return {numbers.begin(), numbers.end()};
  }
}

/// The elements of `tensor` broadcast to `shape`.
template <class T> std::vector<T> numbers_of(const Tensor& tensor, const Sizes& shape) {
  if (tensor.size() == 1) return std::vector<T>(buffer_length(element_count(shape)), numbers_of<T>(tensor)[0]);
  return numbers_of<T>(broadcast_to(tensor, shape));
}

/// Sets the elements of `target`. Integers wrap.
inline void store(Tensor target, const std::vector<double>& numbers) { target.assign(numbers); }
inline void store(Tensor target, const std::vector<Whole>& numbers) {
  target.assign(std::vector<uint64_t>(numbers.begin(), numbers.end()));
}

// Arithmetic that is written once for both types. A product of integers keeps its lowest 64 bits; NaN spreads.
template <class T> T plus(T a, T b) { return a + b; }
template <class T> T times(T a, T b) {
  if constexpr (std::is_same_v<T, double>) {
    return a * b;
  } else {
    return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  }
}
template <class T> T lesser(T a, T b) { return a < b || std::isnan(static_cast<double>(a)) ? a : b; }
template <class T> T greater(T a, T b) { return a > b || std::isnan(static_cast<double>(a)) ? a : b; }
template <class T> T magnitude(T x) { return x <= 0 ? 0 - x : x; }

}  // namespace onnxray::ops::math
