#pragma once

// Vectors of the widest kind that this compilation has.

#include "cpu/simd/kernels.h"

#ifdef __SSE2__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"  // GCC 12 warns of its own undefined vectors
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

// What stands before an instruction of VNNI. Its intrinsics would tie the whole compilation to that extension.
#ifdef __AVX512F__
#define ONNXRAY_VNNI ""
#else
#define ONNXRAY_VNNI "%{vex%} "
#endif

namespace onnxray::cpu::ONNXRAY_ISA {

#if defined(__AVX512F__)
constexpr int64_t lanes = 16;
#elif defined(__AVX2__)
constexpr int64_t lanes = 8;
#else
constexpr int64_t lanes = 4;
#endif
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int registers = 32;
#else
constexpr int registers = 16;
#endif
/// A tile has up to this many vectors in a row.
constexpr int64_t panel_vectors = registers / 8;
constexpr float infinity = __builtin_inff();

using Floats = float __attribute__((vector_size(4 * lanes)));
using Ints = int32_t __attribute__((vector_size(4 * lanes)));
using Words = uint32_t __attribute__((vector_size(4 * lanes)));

template <class To, class From> To same_bits(From from) { return __builtin_bit_cast(To, from); }
inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
inline Floats splat(float x) { return x - Floats{}; }
inline Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

template <class Vector = Floats> Vector load(const void* data) {
  Vector vector;
  __builtin_memcpy(&vector, data, sizeof vector);
  return vector;
}
template <class Vector> void store(void* data, Vector vector) { __builtin_memcpy(data, &vector, sizeof vector); }

inline Ints lane_numbers() {
  constexpr int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(numbers);
}

/// All lanes of a vector.
struct Whole {
  template <class Vector = Floats> Vector load(const void* data) const { return ONNXRAY_ISA::load<Vector>(data); }
  template <class Vector> void store(void* data, Vector vector) const { ONNXRAY_ISA::store(data, vector); }
  [[nodiscard]] static Floats padded(Floats x, float /*filler*/) { return x; }
};

/// The first `count` lanes, from 0 to all. The others read as 0, and their memory is not touched.
struct Part {
  explicit Part(int64_t count) : count(static_cast<int32_t>(count)) {}

  [[nodiscard]] Ints is_inside() const { return lane_numbers() < count; }
  [[nodiscard]] Floats padded(Floats x, float filler) const { return is_inside() ? x : splat(filler); }

  template <class Vector = Floats> Vector load(const void* data) const {
#if defined(__AVX512F__)
    return same_bits<Vector>(_mm512_maskz_loadu_ps((1U << count) - 1, data));
#elif defined(__AVX2__)
    return same_bits<Vector>(_mm256_maskload_ps(static_cast<const float*>(data), same_bits<__m256i>(is_inside())));
#else
    if (count == lanes) return ONNXRAY_ISA::load<Vector>(data);
    // A copy of a variable length would be a call.
    const auto word = [&](int lane) {
      return lane < count ? ONNXRAY_ISA::load<uint32_t>(static_cast<const std::byte*>(data) + sizeof(float) * lane) : 0;
    };
    return same_bits<Vector>(Words{word(0), word(1), word(2), 0});
#endif
  }

  template <class Vector> void store(void* data, Vector vector) const {
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(data, (1U << count) - 1, same_bits<__m512>(vector));
#elif defined(__AVX2__)
    if (count == lanes) return ONNXRAY_ISA::store(data, vector);
    __builtin_memcpy(data, &vector, sizeof(float) * count);
#else
    if (count == lanes) return ONNXRAY_ISA::store(data, vector);
    const auto words = same_bits<Words>(vector);
    auto* const bytes = static_cast<std::byte*>(data);
    if (count > 0) ONNXRAY_ISA::store(bytes, words[0]);
    if (count > 1) ONNXRAY_ISA::store(bytes + sizeof(float), words[1]);
    if (count > 2) ONNXRAY_ISA::store(bytes + 2 * sizeof(float), words[2]);
#endif
  }

  int32_t count;
};

/// Calls `body(index, Whole or Part)` for each vector of `count` elements.
template <class Body> [[gnu::always_inline]] inline void for_each_vector(int64_t count, Body body) {
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) body(index, Whole());
  if (index < count) body(index, Part(count - index));
}

// These give `x` if either is NaN.
inline Floats at_least(Floats x, Floats low) {
#if defined(__AVX512F__)
  return _mm512_max_ps(low, x);
#elif defined(__AVX2__)
  return _mm256_max_ps(low, x);
#else
  return low > x ? low : x;
#endif
}
inline Floats at_most(Floats x, Floats high) {
#if defined(__AVX512F__)
  return _mm512_min_ps(high, x);
#elif defined(__AVX2__)
  return _mm256_min_ps(high, x);
#else
  return high < x ? high : x;
#endif
}
inline Floats clamp(Floats x, float low, float high) { return at_most(at_least(x, splat(low)), splat(high)); }

/// Lane i of the result is lane `order[i]` of `a` and `b` in a row.
inline Floats shuffle(Floats a, Floats b, Ints order) {
#ifdef __clang__
  Floats picked = {};
  for (int lane = 0; lane < lanes; ++lane) picked[lane] = order[lane] < lanes ? a[order[lane]] : b[order[lane] - lanes];
  return picked;
#else
  return __builtin_shuffle(a, b, order);
#endif
}

/// Whether a comparison holds in some lane.
inline bool any(Ints holds) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(same_bits<__m512i>(holds)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps(same_bits<__m256>(holds)) != 0;
#elif defined(__aarch64__)
  return vmaxvq_u32(same_bits<uint32x4_t>(holds)) != 0;
#elif defined(__wasm_simd128__)
  return wasm_v128_any_true(same_bits<v128_t>(holds));
#else
  return (holds[0] | holds[1] | holds[2] | holds[3]) != 0;
#endif
}

/// Combines all lanes into one number.
template <class Combine> float fold(Floats x, Combine combine) {
#pragma GCC unroll 4
  for (int half = lanes / 2; half > 0; half /= 2) x = combine(x, shuffle(x, x, lane_numbers() ^ half));
  return x[0];
}
inline float sum_of_lanes(Floats x) {
  return fold(x, [](Floats a, Floats b) { return a + b; });
}

/// Applies all of `finish` to the vector of `column`, whose addend is at `offset`.
template <class Lanes> Floats finished(Floats sum, const Finish& finish, int64_t column, int64_t offset, Lanes part) {
  if (finish.bias != nullptr) sum += part.load(finish.bias + column);
  if (finish.addend != nullptr) sum += part.load(finish.addend + offset);
  return clamp(sum, finish.low, finish.high);
}

// Each file of this folder fills in its part of the table.
void add_products(Kernels& kernels, bool has_vnni);
void add_windows(Kernels& kernels);
void add_elementwise(Kernels& kernels);
void add_element_loops(Kernels& kernels);
void add_rows(Kernels& kernels);
void add_quantized(Kernels& kernels);
void add_nibbles(Kernels& kernels, bool has_vnni);

}  // namespace onnxray::cpu::ONNXRAY_ISA
