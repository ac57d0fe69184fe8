// Matrix products on a tile of sums that stays in registers, and transposition.

#include "cpu/simd/halves.h"
#include "cpu/simd/integer_arithmetic.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

struct FloatArithmetic {
  using Vector = Floats;
  static constexpr bool is_float = true;
  static constexpr int most_rows(int vectors) { return registers == 32 && vectors < 4 ? 8 : 6; }
  static Vector spread(const std::byte* word) { return splat(load<float>(word)); }
  static Vector add_product(Vector sum, Vector left, Vector right) { return sum + left * right; }
  /// A vector as a panel has it.
  using Stored = Floats;
  static Vector widen(Stored stored) { return stored; }
};

template <Floats (*Widen)(Halves)> struct HalfArithmetic : FloatArithmetic {
  using Stored = Halves;
  static Vector widen(Stored stored) { return Widen(stored); }
};

template <bool HasVnni> struct ByteArithmetic {
  using Vector = Words;
  static constexpr bool is_float = false;
  static constexpr int most_rows(int vectors) {
    return HasVnni || lanes == 16 ? FloatArithmetic::most_rows(vectors) : 4;
  }
  static Vector spread(const std::byte* word) { return Words{} + load<uint32_t>(word); }
  static Vector add_product(Vector sum, Vector left, Vector right) { return add_quads<HasVnni>(sum, left, right); }
  using Stored = Words;
  static Vector widen(Stored stored) { return stored; }
};

#ifdef __aarch64__
/// Arm multiplies signed bytes, so 128 is taken from each byte on the left. A row of zeros tells what that has cost.
template <> struct ByteArithmetic<true> : ByteArithmetic<false> {
  static constexpr int most_rows(int vectors) { return vectors < 4 ? 6 : 5; }
  static Vector spread_zero() { return Words{} + 0x80808080U; }
  static Vector spread(const std::byte* word) { return ByteArithmetic<false>::spread(word) ^ spread_zero(); }
  static Vector add_product(Vector sum, Vector left, Vector right) { return add_signed_quads(sum, left, right); }
};
#endif

/// `fetch` moves on by `fetch_step` bytes with each line of the panel.
template <class Arithmetic, int Rows, int Vectors>
[[gnu::noinline]] void multiply_rows(const Tile& tile, int64_t first, const std::byte* fetch, int64_t fetch_step) {
  using Vector = typename Arithmetic::Vector;
  using Stored = typename Arithmetic::Stored;
  constexpr bool is_shifted = requires { Arithmetic::spread_zero(); };
  Vector sums[Rows][Vectors];
  [[maybe_unused]] Vector sums_of_zeros[Vectors] = {};
  const std::byte* rows[Rows];
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
    rows[row] = tile.left + tile.rows[first + row];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = Vector{};
  }
  const std::byte* line = tile.panel;
  for (int64_t tap = 0; tap < tile.tap_count; ++tap) {
    for (int64_t at = tile.taps[tap], end = at + 4 * tile.depth; at != end; at += 4) {
      Vector right[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) right[v] = Arithmetic::widen(load<Stored>(line + v * sizeof(Stored)));
      line += Vectors * sizeof(Stored);
      __builtin_prefetch(fetch, 0, 2);
      fetch += fetch_step;
      if constexpr (is_shifted) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
          sums_of_zeros[v] = Arithmetic::add_product(sums_of_zeros[v], Arithmetic::spread_zero(), right[v]);
      }
#pragma GCC unroll 8
      for (int row = 0; row < Rows; ++row) {
        const Vector left = Arithmetic::spread(rows[row] + at);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[row][v] = Arithmetic::add_product(sums[row][v], left, right[v]);
      }
    }
  }

  const Part last(tile.columns - (Vectors - 1) * lanes);
  const Finish finish = tile.finish;
  const int64_t stride = tile.result_stride;
  auto* const result = static_cast<float*>(tile.result);
  const auto for_each_sum = [&](auto visit) __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      const int64_t start = (first + row) * stride;
#pragma GCC unroll 4
      for (int v = 0; v + 1 < Vectors; ++v) visit(sums[row][v], v * lanes, start + v * lanes, Whole());
      visit(sums[row][Vectors - 1], (Vectors - 1) * lanes, start + (Vectors - 1) * lanes, last);
    }
  };
  if constexpr (is_shifted) {
    for_each_sum([&](Words& sum, int64_t column, int64_t, auto) { sum -= sums_of_zeros[column / lanes]; });
  }
  if constexpr (!Arithmetic::is_float) {
    if (finish.addend != nullptr) {
      for_each_sum(
          [&](Words& sum, int64_t, int64_t at, auto part) { sum += part.template load<Words>(finish.addend + at); });
    }
  } else {
    if (finish.bias != nullptr) {
      for_each_sum([&](Floats& sum, int64_t column, int64_t, auto part) { sum += part.load(finish.bias + column); });
    }
    if (finish.addend != nullptr) {
      for_each_sum([&](Floats& sum, int64_t, int64_t at, auto part) { sum += part.load(finish.addend + at); });
    }
    for_each_sum([&](Floats& sum, int64_t, int64_t, auto) { sum = clamp(sum, finish.low, finish.high); });
  }
  for_each_sum([&](Vector& sum, int64_t, int64_t at, auto part) { part.store(result + at, sum); });
}

template <class Arithmetic, int Rows, int Vectors>
void multiply_some_rows(const Tile& tile, int64_t first, int64_t count, const std::byte* fetch, int64_t fetch_step) {
  if (count == Rows) return multiply_rows<Arithmetic, Rows, Vectors>(tile, first, fetch, fetch_step);
  if constexpr (Rows > 1) multiply_some_rows<Arithmetic, Rows - 1, Vectors>(tile, first, count, fetch, fetch_step);
}

template <class Arithmetic, int Vectors = panel_vectors> void multiply_tile(const Tile& tile) {
  if constexpr (Vectors > 1) {
    if (tile.columns <= (Vectors - 1) * lanes) return multiply_tile<Arithmetic, Vectors - 1>(tile);
  }
  constexpr int most_rows = Arithmetic::most_rows(Vectors);
  constexpr int64_t cache_line = 64;
  const int64_t lines = tile.tap_count * tile.depth;
  const std::byte* fetch =
      tile.next != nullptr ? tile.next : tile.panel + lines * Vectors * sizeof(typename Arithmetic::Stored);
  const int64_t passes = (tile.row_count + most_rows - 1) / most_rows;
  const int64_t fetch_step = tile.upcoming == 0 ? 0 : lesser(cache_line, tile.upcoming / (lines * passes) + 1);
  for (int64_t first = 0, left = passes; left > 0; --left, fetch += lines * fetch_step) {
    // The last two passes share their rows evenly, as one of few rows is slow.
    const int64_t count = left == 2 ? (tile.row_count - first + 1) / 2 : lesser(most_rows, tile.row_count - first);
    multiply_some_rows<Arithmetic, most_rows, Vectors>(tile, first, count, fetch, fetch_step);
    first += count;
  }
}

/// Interleaving the halves of a square as often as its side has bits transposes it.
[[gnu::always_inline]] inline void transpose_square(Floats (&square)[lanes]) {
  const Ints low = (lane_numbers() >> 1) + (lane_numbers() & 1) * int32_t{lanes};
#pragma GCC unroll 4
  for (int round = 1; round < lanes; round *= 2) {
    Floats next[lanes];
#pragma GCC unroll 8
    for (int64_t i = 0; i < lanes / 2; ++i) {
      next[2 * i] = shuffle(square[i], square[i + lanes / 2], low);
      next[2 * i + 1] = shuffle(square[i], square[i + lanes / 2], low + int32_t{lanes / 2});
    }
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) square[i] = next[i];
  }
}

void transpose_words(const void* source, int64_t source_stride, int64_t rows, int64_t columns, void* target,
                     int64_t target_stride) {
  constexpr int64_t band = 64;
  for (int64_t top = 0; top < rows; top += band) {
    for (int64_t column = 0; column < columns; column += lanes) {
      const Part across(lesser(lanes, columns - column));
      for (int64_t row = top; row < lesser(rows, top + band); row += lanes) {
        const Part down(lesser(lanes, rows - row));
        const std::byte* from = static_cast<const std::byte*>(source) + 4 * (row * source_stride + column);
        std::byte* to = static_cast<std::byte*>(target) + 4 * (column * target_stride + row);
        Floats square[lanes];
#pragma GCC unroll 16
        for (int64_t i = 0; i < lanes; ++i)
          square[i] = i < down.count ? across.load(from + 4 * i * source_stride) : Floats{};
        transpose_square(square);
#pragma GCC unroll 16
        for (int64_t i = 0; i < lanes; ++i) {
          if (i < across.count) down.store(to + 4 * i * target_stride, square[i]);
        }
      }
    }
  }
}

/// Each vector of the target is shuffled together from some vectors of the source, which are the same in all rows.
void pick_columns(const float* source, int64_t columns, int64_t rows, const int32_t* indices, int64_t count,
                  float* target) {
  for (int64_t at = 0; at < count; at += lanes) {
    const Part part(lesser(lanes, count - at));
    const auto wanted = part.load<Ints>(indices + at);
    int32_t starts[lanes];
    Ints orders[lanes];
    int pieces = 0;
    Ints is_open = part.is_inside();
    for (int lane = 0; lane < lanes; ++lane) {
      if (is_open[lane] == 0) continue;
      starts[pieces] = static_cast<int32_t>(lesser(wanted[lane], columns - lanes));
      const Ints within = wanted - starts[pieces];
      const Ints is_taken = same_bits<Words>(within) < uint32_t{lanes};
      orders[pieces++] = is_taken != 0 ? within + int32_t{lanes} : lane_numbers();
      is_open &= ~is_taken;
    }
    for (int64_t row = 0; row < rows; ++row) {
      Floats picked = {};
      for (int piece = 0; piece < pieces; ++piece)
        picked = shuffle(picked, load(source + row * columns + starts[piece]), orders[piece]);
      part.store(target + row * count + at, picked);
    }
  }
}

}  // namespace

void add_products(Kernels& kernels, bool has_vnni) {
  kernels.multiply = multiply_tile<FloatArithmetic>;
  kernels.multiply_halves = multiply_tile<HalfArithmetic<from_halves>>;
  kernels.multiply_brains = multiply_tile<HalfArithmetic<from_brains>>;
  kernels.multiply_bytes = has_vnni ? multiply_tile<ByteArithmetic<true>> : multiply_tile<ByteArithmetic<false>>;
  kernels.needs_small_pairs = lanes > 4 && !has_vnni;
  kernels.transpose = transpose_words;
  kernels.pick_columns = pick_columns;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
