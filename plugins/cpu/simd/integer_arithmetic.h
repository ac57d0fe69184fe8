#pragma once

// Sums of products of the narrow integers in each word.

#include "cpu/simd/vector.h"

namespace onnxray::cpu::ONNXRAY_ISA {

/// Adds the products of two pairs of signed 16-bit numbers.
template <bool HasVnni> Words add_pairs(Words sum, Words a, Words b) {
#ifdef __AVX2__
  if constexpr (HasVnni) {
    asm(ONNXRAY_VNNI "vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }
#endif
#if defined(__AVX512F__)
  return sum + same_bits<Words>(_mm512_madd_epi16(same_bits<__m512i>(a), same_bits<__m512i>(b)));
#elif defined(__AVX2__)
  // Left to itself, GCC gathers the products first, for which it has no registers.
  Words products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sum), "=&x"(products) : "x"(a), "x"(b));
  return sum;
#elif defined(__SSE2__)
  return sum + same_bits<Words>(_mm_madd_epi16(same_bits<__m128i>(a), same_bits<__m128i>(b)));
#elif defined(__aarch64__)
  const auto left = same_bits<int16x8_t>(a);
  const auto right = same_bits<int16x8_t>(b);
  return sum +
         same_bits<Words>(vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)), vmull_high_s16(left, right)));
#elif defined(__wasm_simd128__)
  return sum + same_bits<Words>(wasm_i32x4_dot_i16x8(same_bits<v128_t>(a), same_bits<v128_t>(b)));
#else
  const auto high = [](Words x) { return same_bits<Ints>(x) >> 16; };
  return sum + same_bits<Words>(high(a << 16) * high(b << 16) + high(a) * high(b));
#endif
}

/// Adds the products of four unsigned bytes and four signed ones. With AVX2 but no VNNI, a pair of them must fit 16
/// bits.
template <bool HasVnni> Words add_quads(Words sum, Words a, Words b) {
#ifdef __AVX2__
  if constexpr (HasVnni) {
    asm(ONNXRAY_VNNI "vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  } else {
    Words products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(products)
        : "v"(a), "v"(b), "v"(Words{} + 0x00010001U));
  }
  return sum;
#else
  using Shorts = int16_t __attribute__((vector_size(4 * lanes)));
  const auto high_bytes = [](Words x) { return same_bits<Words>(same_bits<Shorts>(x) >> 8); };
  return add_pairs<false>(add_pairs<false>(sum, a & 0x00FF00FFU, high_bytes(b << 8)), a >> 8 & 0x00FF00FFU,
                          high_bytes(b));
#endif
}

#ifdef __aarch64__
/// Adds the products of four signed bytes and four more. It needs the extension for dot products.
inline Words add_signed_quads(Words sum, Words a, Words b) {
#ifdef __ARM_FEATURE_DOTPROD
  return same_bits<Words>(vdotq_s32(same_bits<int32x4_t>(sum), same_bits<int8x16_t>(a), same_bits<int8x16_t>(b)));
#else
  // The intrinsic would tie the whole compilation to the extension. `.arch` tells only the assembler.
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
#endif
}
#endif

}  // namespace onnxray::cpu::ONNXRAY_ISA
