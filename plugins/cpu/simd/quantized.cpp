// Between floats and numbers of 8 or 4 bits.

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

void quantize_floats(const float* x, float scale, int32_t zero, bool is_signed, void* y, int64_t count) {
  using Bytes = uint8_t __attribute__((vector_size(lanes)));
  const auto lowest = static_cast<float>((is_signed ? -128 : 0) - zero);
  for_each_vector(count, [&](int64_t at, auto part) {
    // In this order NaN becomes the lowest number.
    const Floats steps = at_most(at_least(splat(lowest), part.load(x + at) / scale), splat(lowest + 255));
    const Bytes bytes = __builtin_convertvector(same_bits<Ints>(steps + rounder) + zero, Bytes);
    if (at + lanes <= count) return store(static_cast<uint8_t*>(y) + at, bytes);
    __builtin_memcpy(static_cast<uint8_t*>(y) + at, &bytes, count - at);
  });
}

void dequantize_bytes(const void* x, float scale, int32_t zero, bool is_signed, float* __restrict y, int64_t count) {
  const auto* bytes = static_cast<const uint8_t*>(x);
  const int32_t flip = is_signed ? 128 : 0;
  for (int64_t at = 0; at < count; ++at) y[at] = static_cast<float>((bytes[at] ^ flip) - flip - zero) * scale;
}

/// Calls `use(row, column, corrected sums, part)` for each vector.
template <class Use> void for_each_corrected(const IntegerSums given, Use use) {  // a copy, which no store can change
  for (int64_t row = 0; row < given.rows; ++row) {
    for_each_vector(given.count, [&](int64_t at, auto part) {
      const auto read = [&](const int32_t* numbers) { return part.template load<Words>(numbers + at); };
      Words sums = read(given.sums + row * given.stride) - static_cast<uint32_t>(given.left_zero) * read(given.column_sums);
      if (given.row_sums != nullptr) sums -= static_cast<uint32_t>(given.row_sums[row]) * read(given.right_zeros);
      if (given.bias != nullptr) sums += read(given.bias);
      use(row, at, same_bits<Ints>(sums), part);
    });
  }
}

void correct_integers(const IntegerSums& given, int32_t* y, int64_t stride) {
  for_each_corrected(given, [=](int64_t row, int64_t at, Ints sums, auto part) { part.store(y + row * stride + at, sums); });
}

void scale_integers(const IntegerSums& given, float factor, const float* scales, const Finish& asked, float* y, int64_t stride) {
  for_each_corrected(given, [=, finish = asked](int64_t row, int64_t at, Ints sums, auto part) {
    const Floats real = to_floats(sums) * (factor * part.load(scales + at));
    part.store(y + row * stride + at, finished(real, finish, at, row * stride + at, part));
  });
}

/// The number in the lowest 4 bits of each word.
Floats lowest_nibbles(Words words) {
#ifdef __AVX512F__
  return _mm512_permutexvar_ps(same_bits<__m512i>(words), to_floats(lane_numbers()));
#else
  return to_floats(same_bits<Ints>(words & 15U));
#endif
}

void expand_nibbles(const NibblePanel& given, int64_t first, int64_t lines, float* panel) {
  const NibblePanel packed = given;
  for (int64_t line = 0; line < lines; line += 8) {
    const int64_t block = (first + line) / packed.block_lines * packed.width;
    for (int64_t at = 0; at < packed.width; at += lanes) {
      const auto words = load<Words>(packed.words + (first + line) / 8 * packed.width + at);
      const Floats scale = load(packed.scales + block + at);
      const Floats zero = load(packed.zeros + block + at);
      for (int i = 0; i < 8; ++i)
        store(panel + (line + i) * packed.width + at, (lowest_nibbles(words >> 4 * i) - zero) * scale);
    }
  }
}

/// Each block's zero point is taken out of its sum, so that a weight costs a shift, a conversion and a product.
template <int Vectors = panel_vectors>
void multiply_nibbles(const NibblePanel& packed, const float* row, int64_t lines, float* y, int64_t columns) {
  constexpr int64_t width = Vectors * lanes;
  if constexpr (Vectors > 1) {
    if (packed.width < width) return multiply_nibbles<Vectors - 1>(packed, row, lines, y, columns);
  }
  Floats totals[Vectors] = {};
  const uint32_t* words = packed.words;
  for (int64_t line = 0, block = 0; line < lines; block += width) {
    const int64_t end = lesser(lines, line + packed.block_lines);
    Floats row_sum = {};
    for_each_vector(end - line, [&](int64_t at, auto part) { row_sum += part.load(row + line + at); });
    Floats sums[2][Vectors] = {};
    for (; line < end; line += 8, words += width) {
      for (int i = 0; i < 8; ++i) {
        for (int v = 0; v < Vectors; ++v)
          sums[i % 2][v] += row[line + i] * lowest_nibbles(load<Words>(words + v * lanes) >> 4 * i);
      }
    }
    const float block_sum = sum_of_lanes(row_sum);
    for (int v = 0; v < Vectors; ++v) {
      const int64_t at = block + v * lanes;
      totals[v] += (sums[0][v] + sums[1][v] - block_sum * load(packed.zeros + at)) * load(packed.scales + at);
    }
  }
  for (int v = 0; v < Vectors; ++v) Part(lesser(lanes, columns - v * lanes)).store(y + v * lanes, totals[v]);
}

}  // namespace

void add_quantized(Kernels& kernels) {
  kernels.widen_range = widen_range;
  kernels.quantize = quantize_floats;
  kernels.dequantize = dequantize_bytes;
  kernels.correct_integers = correct_integers;
  kernels.scale_integers = scale_integers;
  kernels.expand_nibbles = expand_nibbles;
  kernels.multiply_nibbles = multiply_nibbles<>;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
