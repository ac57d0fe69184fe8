// Products with weights of 4 bits.

#include "cpu/simd/functions.h"
#include "cpu/simd/integer_arithmetic.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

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
    const int64_t block = (first + line) / packed.block_lines;
    for (int64_t at = 0; at < packed.width; at += lanes) {
      const auto words = load<Words>(packed.words + (first + line) / 8 * packed.width + at);
      const Floats scale = load(packed.scales + block * packed.width + at);
      const Floats zero = load(packed.zeros + block * packed.zero_step + at);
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
  for (int64_t line = 0, block = 0; line < lines; ++block) {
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
      const Floats zero = load(packed.zeros + block * packed.zero_step + v * lanes);
      totals[v] += (sums[0][v] + sums[1][v] - block_sum * zero) * load(packed.scales + block * width + v * lanes);
    }
  }
  for (int v = 0; v < Vectors; ++v) Part(lesser(lanes, columns - v * lanes)).store(y + v * lanes, totals[v]);
}

bool quantize_blocks(const float* x, int64_t block_lines, const BlockRows& row) {
  using Eight = float __attribute__((vector_size(32)));
  using EightInts = int32_t __attribute__((vector_size(32)));
  using EightShorts = int16_t __attribute__((vector_size(16)));
  for (int64_t block = 0; block < row.blocks; ++block) {
    const int64_t first = block * block_lines;
    const int64_t count = lesser(block_lines, row.lines - first);
    const float largest = largest_magnitude(x + first, count);
    if (largest != 0 && !(largest >= 0x1p-100F && largest < infinity)) return false;
    const float factor = largest == 0 ? 0 : INT16_MAX / largest;
    EightInts sums = {};
    for (int64_t at = first; at < first + count; at += 8) {
      Eight real;
      __builtin_memcpy(&real, x + at, sizeof real);
      const EightInts steps = __builtin_bit_cast(EightInts, real * factor + rounder) - same_bits<int32_t>(rounder);
      const EightShorts shorts = __builtin_convertvector(steps, EightShorts);
      store(row.numbers + at, __builtin_shufflevector(shorts, shorts, 0, 4, 1, 5, 2, 6, 3, 7));
      sums += steps;
    }
    row.scales[block] = largest / INT16_MAX;
    row.sums[block] = static_cast<float>(sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]);
  }
  return true;
}

template <bool HasVnni, int Rows, int Vectors>
[[gnu::noinline]] void multiply_block_rows(const NibblePanel& packed, const BlockRows& left, const Tile& tile,
                                           int64_t first) {
  constexpr int64_t width = Vectors * lanes;
  constexpr int64_t lines_ahead = 4096 / (4 * width);
  Floats totals[Rows][Vectors] = {};
  const uint32_t* words = packed.words;
  const int16_t* numbers = left.numbers + first * left.lines;
  for (int64_t block = 0, line = 0; block < left.blocks; ++block) {
    Words sums[Rows][Vectors] = {};
    for (const int64_t end = lesser(left.lines, line + packed.block_lines); line < end; line += 8, words += width) {
      for (int64_t at = 0; at < width; at += 16) __builtin_prefetch(words + lines_ahead * width + at);
#pragma GCC unroll 4
      for (int64_t i = 0; i < 4; ++i) {
        Words right[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) right[v] = load<Words>(words + v * lanes) >> 4 * i & 0x000F000FU;
#pragma GCC unroll 8
        for (int row = 0; row < Rows; ++row) {
          const Words pair = Words{} + load<uint32_t>(numbers + row * left.lines + line + 2 * i);
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v) sums[row][v] = add_pairs<HasVnni>(sums[row][v], pair, right[v]);
        }
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      const int64_t own = (first + row) * left.blocks + block;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        const Floats zero = load(packed.zeros + block * packed.zero_step + v * lanes);
        const Floats scaled = (to_floats(same_bits<Ints>(sums[row][v])) - zero * left.sums[own]) *
                              load(packed.scales + block * width + v * lanes);
        totals[row][v] += scaled * left.scales[own];
      }
    }
  }
  for (int row = 0; row < Rows; ++row) {
    for (int v = 0; v < Vectors; ++v) {
      const Part part(lesser(lanes, tile.columns - v * lanes));
      part.store(static_cast<float*>(tile.result) + (first + row) * tile.result_stride + v * lanes,
                 finished(totals[row][v], {tile.finish.bias}, v * lanes, 0, part));
    }
  }
}

template <bool HasVnni, int Vectors = panel_vectors>
void multiply_blocks(const NibblePanel& packed, const BlockRows& left, const Tile& tile) {
  if constexpr (Vectors > 1) {
    if (packed.width < Vectors * lanes) return multiply_blocks<HasVnni, Vectors - 1>(packed, left, tile);
  }
  int64_t row = 0;
  for (; row + 4 <= tile.row_count; row += 4) multiply_block_rows<HasVnni, 4, Vectors>(packed, left, tile, row);
  for (; row < tile.row_count; ++row) multiply_block_rows<HasVnni, 1, Vectors>(packed, left, tile, row);
}

}  // namespace

void add_nibbles(Kernels& kernels, bool has_vnni) {
  kernels.expand_nibbles = expand_nibbles;
  kernels.multiply_nibbles = multiply_nibbles<>;
  kernels.quantize_blocks = quantize_blocks;
  kernels.multiply_blocks = has_vnni ? multiply_blocks<true> : multiply_blocks<false>;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
