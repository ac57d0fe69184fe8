// Between floats and bytes.

#include <type_traits>

#include "cpu/simd/functions.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

void widen_range(const float* x, int64_t count, float* limits) {
  Floats low = splat(limits[0]);
  Floats high = splat(limits[1]);
  for_each_vector(count, [&](int64_t at, auto part) {
    low = at_most(low, part.padded(part.load(x + at), infinity));
    high = at_least(high, part.padded(part.load(x + at), -infinity));
  });
  limits[0] = fold(low, at_most);
  limits[1] = fold(high, at_least);
}

using Bytes = uint8_t __attribute__((vector_size(lanes)));

Bytes lowest_bytes(Ints words) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i halves = _mm256_shuffle_epi8(same_bits<__m256i>(words), _mm256_set1_epi32(0x0C080400));
  return same_bits<Bytes>(
      _mm_cvtsi128_si64(_mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1))));
#else
  return __builtin_convertvector(words, Bytes);
#endif
}

void quantize_floats(const float* x, float scale, int32_t zero, bool is_signed, void* y, int64_t count) {
  const auto lowest = static_cast<float>((is_signed ? -128 : 0) - zero);
  for_each_vector(count, [=](int64_t at, auto part) {
    // In this order NaN becomes the lowest number.
    const Floats steps = at_most(at_least(splat(lowest), part.load(x + at) / scale), splat(lowest + 255));
    const Bytes bytes = lowest_bytes(same_bits<Ints>(steps + rounder) + zero);
    if constexpr (std::is_same_v<decltype(part), Whole>) return store(static_cast<uint8_t*>(y) + at, bytes);
    __builtin_memcpy(static_cast<uint8_t*>(y) + at, &bytes, count - at);
  });
}

void dequantize_bytes(const void* x, float scale, int32_t zero, bool is_signed, float* __restrict y, int64_t count) {
  const auto* bytes = static_cast<const uint8_t*>(x);
  const int32_t flip = is_signed ? 128 : 0;
  for (int64_t at = 0; at < count; ++at) y[at] = static_cast<float>((bytes[at] ^ flip) - flip - zero) * scale;
}

Ints from_bytes(Bytes bytes) {
#if defined(__AVX512F__)
  return same_bits<Ints>(_mm512_cvtepu8_epi32(same_bits<__m128i>(bytes)));
#elif defined(__AVX2__)
  return same_bits<Ints>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(same_bits<int64_t>(bytes))));
#else
  return __builtin_convertvector(bytes, Ints);
#endif
}

int32_t pack_bytes(const ByteRows& given, int32_t part, int32_t shift, bool counts_pairs, void* line, int32_t* sums) {
  const ByteRows x = given;
  const int32_t flip = x.is_signed ? 128 : 0;
  const auto larger = [](Ints a, Ints b) { return a > b ? a : b; };
  Ints largest = {};
  for_each_vector(x.columns, [&](int64_t at, auto some) {
    const Ints offset = some.template load<Ints>(x.zeros + at) + (flip - part);
    Ints weights[4] = {};
    Words word = {};
#pragma GCC unroll 4
    for (int row = 0; row < 4; ++row) {
      if (row >= x.rows) break;
      Bytes bytes = {};
      __builtin_memcpy(&bytes, x.data + row * x.stride + at,
                       std::is_same_v<decltype(some), Whole> ? lanes : x.columns - at);
      weights[row] = ((from_bytes(bytes) ^ flip) - offset) >> shift;
      largest = larger(largest, weights[row] ^ weights[row] >> 31);
      word |= (same_bits<Words>(weights[row]) & 0xFFU) << 8 * row;
    }
    const Ints first = weights[0] + weights[1];
    const Ints second = weights[2] + weights[3];
    if (counts_pairs) largest = larger(largest, larger(larger(first, -first), larger(second, -second)) - 1);
    some.store(static_cast<uint32_t*>(line) + at, word);
    if (sums != nullptr) some.store(sums + at, some.template load<Words>(sums + at) + same_bits<Words>(first + second));
  });
  return static_cast<int32_t>(fold(to_floats(largest), at_least));
}

/// Calls `use(row, column, corrected sums, part)` for each vector.
template <class Use> void for_each_corrected(const IntegerSums given, Use use) {  // a copy, which no store can change
  for (int64_t row = 0; row < given.rows; ++row) {
    for_each_vector(given.count, [&](int64_t at, auto part) {
      const auto read = [&](const int32_t* numbers) { return part.template load<Words>(numbers + at); };
      Words sums =
          read(given.sums + row * given.stride) - static_cast<uint32_t>(given.left_zero) * read(given.column_sums);
      if (given.bias != nullptr) sums += read(given.bias);
      use(row, at, same_bits<Ints>(sums), part);
    });
  }
}

void correct_integers(const IntegerSums& given, int32_t* y, int64_t stride) {
  for_each_corrected(given,
                     [=](int64_t row, int64_t at, Ints sums, auto part) { part.store(y + row * stride + at, sums); });
}

void scale_integers(const IntegerSums& given, float factor, const float* scales, const Finish& asked, float* y,
                    int64_t stride) {
  for_each_corrected(given, [=, finish = asked](int64_t row, int64_t at, Ints sums, auto part) {
    const Floats real = to_floats(sums) * (factor * part.load(scales + at));
    part.store(y + row * stride + at, finished(real, finish, at, row * stride + at, part));
  });
}

}  // namespace

void add_quantized(Kernels& kernels) {
  kernels.widen_range = widen_range;
  kernels.quantize = quantize_floats;
  kernels.dequantize = dequantize_bytes;
  kernels.pack_bytes = pack_bytes;
  kernels.correct_integers = correct_integers;
  kernels.scale_integers = scale_integers;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
