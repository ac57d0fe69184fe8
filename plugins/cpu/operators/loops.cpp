#include "cpu/operators/loops.h"

#include <algorithm>
#include <cstring>

namespace onnxray::cpu {

std::optional<Number> number_of(ElementType type) {
  const auto found = std::ranges::find(number_types, type);
  return found == number_types.end() ? std::nullopt : std::optional(static_cast<Number>(found - number_types.begin()));
}

void sum_rows(const ThreadPool& pool, const float* x, int64_t rows, int64_t columns, float divisor, float* y) {
  const Kernels& kernels = pool.kernels();
  if (columns == 1) {
    *y = kernels.sum(x, rows) / divisor;
    return;
  }
  // A block is read by columns, so it has to stay in the cache. The blocks' sums are summed in turn.
  constexpr int64_t most_rows = 1024;
  static const std::vector<float> ones(most_rows, 1);
  const int64_t block = std::clamp<int64_t>(8192 / columns, 16, most_rows);
  if (rows > block) {
    const int64_t blocks = blocks_of(rows, block);
    const auto parts = pool.scratch<float>(blocks * columns);
    pool.split(blocks, block * columns, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        kernels.weigh_rows(ones.data(), x + part * block * columns, columns, std::min(block, rows - part * block),
                           columns, parts.get() + part * columns);
      }
    });
    return sum_rows(pool, parts.get(), blocks, columns, divisor, y);
  }
  kernels.weigh_rows(ones.data(), x, columns, rows, columns, y);
  for (int64_t column = 0; divisor != 1 && column < columns; ++column) y[column] /= divisor;
}

void copy_rows(const std::byte* source, int64_t source_stride, std::byte* target, int64_t target_stride, int64_t rows,
               int64_t bytes) {
  const auto copy = [=](auto size) {
    for (int64_t row = 0; row < rows; ++row)
      std::memcpy(target + row * target_stride, source + row * source_stride, size);
  };
  switch (bytes) {
    case 0: return;
    case 1: return copy(std::integral_constant<size_t, 1>());
    case 2: return copy(std::integral_constant<size_t, 2>());
    case 4: return copy(std::integral_constant<size_t, 4>());
    case 8: return copy(std::integral_constant<size_t, 8>());
    case 16: return copy(std::integral_constant<size_t, 16>());
    default: return copy(bytes);
  }
}

void copy_strided(const ThreadPool& pool, Loops loops, int64_t width, const std::byte* source, std::byte* target) {
  Loops::Loop inner = loops.peel();
  int64_t piece = width;
  if (inner.strides[0] == 1 && loops.rounds() > 1) {
    piece *= inner.count;
    inner = loops.peel();
  }
  const int64_t stride = inner.strides[0] * width;
  if (Loops outer = loops; piece == 4 && width == 4 && inner.count > 1 && stride > width) {
    if (const Loops::Loop across = outer.peel(); across.strides[0] == 1) {
      return share_loops(pool, outer, across.count, 2 * inner.count,
                         [&](int64_t round, const Offsets& at, int64_t first, int64_t count) {
                           pool.kernels().transpose(source + 4 * (at[0] + first), inner.strides[0], inner.count, count,
                                                    target + 4 * (round * across.count + first) * inner.count,
                                                    inner.count);
                         });
    }
  }
  share_loops(pool, loops, inner.count, piece / 2 + 1,
              [&](int64_t round, const Offsets& at, int64_t first, int64_t count) {
                const std::byte* from = source + at[0] * width + first * stride;
                std::byte* to = target + (round * inner.count + first) * piece;
                if (stride == piece) {
                  std::memcpy(to, from, count * piece);
                } else {
                  copy_rows(from, stride, to, piece, count, piece);
                }
              });
}

}  // namespace onnxray::cpu
