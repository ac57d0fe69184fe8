#pragma once

// Between floats and the two types of 16 bits. Floats round to the nearest, and ties to even.

#include "cpu/simd/vector.h"

namespace onnxray::cpu::ONNXRAY_ISA {

using Halves = uint16_t __attribute__((vector_size(2 * lanes)));

inline Floats from_halves(Halves halves) {
#if defined(__AVX512F__)
  return _mm512_cvtph_ps(same_bits<__m256i>(halves));
#elif defined(__F16C__)
  return _mm256_cvtph_ps(same_bits<__m128i>(halves));
#elif defined(__aarch64__)
  return same_bits<Floats>(vcvt_f32_f16(same_bits<float16x4_t>(halves)));
#else
  const Words bits = __builtin_convertvector(halves, Words);
  const Words size = bits & 0x7FFFU;
  const Words normal = (size << 13) + (size >= 0x7C00U ? Words{} + (224U << 23) : Words{} + (112U << 23));
  const auto subnormal = same_bits<Words>(to_floats(same_bits<Ints>(size)) * 0x1p-24F);
  return same_bits<Floats>((size < 0x400U ? subnormal : normal) | (bits & 0x8000U) << 16);
#endif
}

inline Halves to_halves(Floats x) {
#if defined(__AVX512F__)
  return same_bits<Halves>(_mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__F16C__)
  return same_bits<Halves>(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
  return same_bits<Halves>(vcvt_f16_f32(same_bits<float32x4_t>(x)));
#else
  const Words size = same_bits<Words>(x) & 0x7FFFFFFFU;
  const Words normal = (size - (112U << 23) + 0xFFFU + ((size >> 13) & 1U)) >> 13;
  // Beside 0.5, floats lie as far apart as subnormal halves do.
  const Words subnormal = same_bits<Words>(same_bits<Floats>(size) + 0.5F) - same_bits<uint32_t>(0.5F);
  const Words beyond = size > 0x7F800000U ? Words{} + 0x7E00U : Words{} + 0x7C00U;
  const Words bits = size >= (143U << 23) ? beyond : size < (113U << 23) ? subnormal : normal;
  return __builtin_convertvector(bits | ((same_bits<Words>(x) >> 16) & 0x8000U), Halves);
#endif
}

inline Floats from_brains(Halves brains) {
#if defined(__AVX512F__)
  const auto bits = same_bits<Words>(_mm512_cvtepu16_epi32(same_bits<__m256i>(brains)));
  return same_bits<Floats>(bits << 16);
#elif defined(__AVX2__)
  // One shuffle, which takes no time from the products.
  const auto places = same_bits<Words>(lane_numbers()) * 0x02020000U + 0x0100FFFFU;
  return same_bits<Floats>(
      _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(same_bits<__m128i>(brains)), same_bits<__m256i>(places)));
#else
  return same_bits<Floats>(__builtin_convertvector(brains, Words) << 16);
#endif
}

inline Halves to_brains(Floats x) {
  const auto bits = same_bits<Words>(x);
  const Words rounded = (bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16;
  return __builtin_convertvector((bits & 0x7FFFFFFFU) > 0x7F800000U ? (bits >> 16) | 0x40U : rounded, Halves);
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
