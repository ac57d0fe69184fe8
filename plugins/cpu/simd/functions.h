#pragma once

// Functions of vectors, with errors of a few units in the last place. NaN stays NaN.

#include "cpu/simd/vector.h"

namespace onnxray::cpu::ONNXRAY_ISA {

/// By Horner's rule, from the highest coefficient on.
template <class... Rest> Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = splat(highest);
  ((sum = sum * x + rest), ...);
  return sum;
}

inline Floats magnitude(Floats x) { return same_bits<Floats>(same_bits<Words>(x) & 0x7FFFFFFFU); }
inline Floats with_sign_of(Floats size, Floats x) {
  return same_bits<Floats>(same_bits<Words>(size) | (same_bits<Words>(x) & 0x80000000U));
}

/// Without their signs, floats are ordered as their bits are, with NaN last.
inline float largest_magnitude(const float* x, int64_t count) {
  const auto larger = [](Floats a, Floats b) {
    return same_bits<Floats>(same_bits<Ints>(a) > same_bits<Ints>(b) ? same_bits<Ints>(a) : same_bits<Ints>(b));
  };
  Floats largest = {};
  for_each_vector(count, [&](int64_t at, auto part) { largest = larger(largest, magnitude(part.load(x + at))); });
  return fold(largest, larger);
}

/// Adding this to a number under 2^22 rounds it to an integer, which then stands in the lowest bits.
constexpr float rounder = 12582912.0F;

/// Below these, the exponential rounds to 0, or is about to be subnormal.
constexpr float lowest_exponent = -104;
constexpr float lowest_normal_exponent = -87.3F;

/// `IsWeight` is for x up to 0, where a subnormal result is not wanted. Lanes that become 0 stay out of the arithmetic,
/// where subnormals are slow.
template <bool IsWeight = false> Floats exponential(Floats x) {
  constexpr float lowest = IsWeight ? lowest_normal_exponent : lowest_exponent;
  const Floats limited = x < lowest ? Floats{} : IsWeight ? x : at_most(x, splat(89));
  const Floats shifted = limited * 1.44269504F + rounder;
  const Floats power = shifted - rounder;
  const Floats rest = (limited - power * 0.693359375F) + power * 2.12194440e-4F;
  const Floats series = polynomial(rest, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F);
#ifdef __AVX512F__
  const Floats result = _mm512_scalef_ps(series, power);
#else
  const Ints whole = same_bits<Ints>(shifted) - same_bits<int32_t>(rounder);
  const auto two_to = [](Ints n) { return same_bits<Floats>(same_bits<Words>(n + 127) << 23); };
  const Floats result = IsWeight ? series * two_to(whole) : series * two_to(whole >> 1) * two_to(whole - (whole >> 1));
#endif
  return x < lowest ? Floats{} : result;
}

inline Floats sigmoid(Floats x) {
  const Floats small = exponential(-magnitude(x));
  return (x < 0 ? small : splat(1)) / (1 + small);
}

inline Floats hyperbolic_tangent(Floats x) {
  const Floats size = magnitude(x);
  const Floats near_zero = size * polynomial(x * x, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F);
  return with_sign_of(size < 0.3F ? near_zero : 1 - 2 / (exponential(size + size) + 1), x);
}

/// A rational approximation, up to where the function rounds to 1.
inline Floats error_function(Floats x) {
  const Floats square = x * x;
  const Floats above = polynomial(square, 2.72614226e-10F, -2.77068142e-8F, 2.10102402e-6F, 5.69250639e-5F,
                                  7.34990630e-4F, 2.95459981e-3F, 1.60960333e-2F);
  const Floats below =
      polynomial(square, 1.45660718e-5F, 2.13374055e-4F, 1.68282697e-3F, 7.37332917e-3F, 1.42647391e-2F);
  return square > 14.7F ? with_sign_of(splat(1), x) : clamp(x * (above / below), -1, 1);
}

/// For x up to 0, without the cancellation near it.
inline Floats exponential_minus_one(Floats x) {
  const Floats t = hyperbolic_tangent(0.5F * x);
  return 2 * t / (1 - t);
}

/// log(1 + x) for x from -0.3 to 1, by the series of artanh.
inline Floats logarithm_near_one(Floats x) {
  const Floats s = x / (2 + x);
  return x - s * (x - s * s * polynomial(s * s, 2.0F / 15, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 0.4F, 2.0F / 3));
}

inline Floats logarithm(Floats x) {
  const Ints is_subnormal = x < 0x1p-126F;
  const auto bits = same_bits<Words>(is_subnormal ? x * 0x1p24F : x);
  const Ints power = same_bits<Ints>(bits - same_bits<uint32_t>(0.70710678F)) >> 23;
  const auto rest = same_bits<Floats>(bits - (same_bits<Words>(power) << 23));
  const Floats result = to_floats(power - (is_subnormal & 24)) * 0.69314718F + logarithm_near_one(rest - 1);
  const Floats beyond = x == 0 ? splat(-infinity) : x < 0 ? splat(__builtin_nanf("")) : x;
  return x > 0 && x < infinity ? result : beyond;
}

inline Floats softplus(Floats x) { return at_least(x, Floats{}) + logarithm_near_one(exponential(-magnitude(x))); }

/// The sine, or the cosine. The multiple of pi is taken away in double, so the zeros are right for large arguments too.
template <bool IsCosine> Floats sine(Floats x) {
  using Doubles = double __attribute__((vector_size(8 * lanes)));
  constexpr float largest = 0x1p20F;
  if (any(magnitude(x) > largest)) {
    for (int lane = 0; lane < lanes; ++lane) x[lane] = IsCosine ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]);
    return x;
  }
  const Floats shifted = (x * 0.31830989F + (IsCosine ? 0.5F : 0.0F)) + rounder;
  const Floats half_turns = (shifted - rounder) - (IsCosine ? 0.5F : 0.0F);
  const Floats rest = __builtin_convertvector(
      __builtin_convertvector(x, Doubles) - __builtin_convertvector(half_turns, Doubles) * 3.141592653589793, Floats);
  const Floats series = rest * polynomial(rest * rest, 1.0F / 6227020800.0F, -1.0F / 39916800, 1.0F / 362880,
                                          -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F);
  return same_bits<Floats>(same_bits<Words>(clamp(series, -1, 1)) ^ (same_bits<Words>(shifted) << 31));
}

inline Floats square_root(Floats x) {
  for (int lane = 0; lane < lanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
