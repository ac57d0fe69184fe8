#include "onnxray/opkit/gemm.h"

#include <algorithm>
#include <vector>

#include "onnxray/stop.h"

namespace onnxray::ops {
namespace {

using DoublePair = double __attribute__((vector_size(16)));
using FloatPair = float __attribute__((vector_size(8)));

/// A tile of the result has this many rows and columns, and stays in registers.
constexpr int64_t tile_size = 4;
/// A block of each factor has this many lines of this depth, and stays in the cache.
constexpr int64_t block_lines = 128;
constexpr int64_t block_depth = 128;

/// Copies a block of `matrix` so that `tile_size` rows lie side by side. Rows past the end are zeros.
void pack_block(const Matrix& matrix, int64_t first_row, int64_t rows, int64_t first_column, int64_t depth,
                double* packed) {
  for (int64_t row = 0; row < rows || row % tile_size != 0; ++row) {
    double* target = packed + (row - row % tile_size) * depth + row % tile_size;
    const int64_t start = (first_row + row) * matrix.row_stride + first_column * matrix.column_stride;
    for (int64_t step = 0; step < depth; ++step) {
      target[step * tile_size] = row < rows ? matrix.data[start + step * matrix.column_stride] : 0;
    }
  }
}

template <Summation Kind> DoublePair kept_sum(DoublePair sum) {
  if constexpr (Kind == Summation::Double) return sum;
  return __builtin_convertvector(__builtin_convertvector(sum, FloatPair), DoublePair);
}

template <Summation Kind> void add_tile(const double* a, const double* b, int64_t depth, int64_t rows, int64_t columns,
                                        double* c, int64_t c_stride) {
  DoublePair sums[tile_size][2] = {};
  for (int64_t step = 0; step < depth; ++step, a += tile_size, b += tile_size) {
    const DoublePair left = {b[0], b[1]};
    const DoublePair right = {b[2], b[3]};
#pragma GCC unroll 4
    for (int row = 0; row < tile_size; ++row) {
      sums[row][0] = kept_sum<Kind>(sums[row][0] + a[row] * left);
      sums[row][1] = kept_sum<Kind>(sums[row][1] + a[row] * right);
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double& total = c[row * c_stride + column];
      total += sums[row][column / 2][column % 2];
      if constexpr (Kind == Summation::Float) total = static_cast<float>(total);
    }
  }
}

template <Summation Kind> void add_block(const double* a, const double* b, int64_t depth, int64_t rows, int64_t columns,
                                         double* c, int64_t c_stride) {
  for (int64_t row = 0; row < rows; row += tile_size) {
    for (int64_t column = 0; column < columns; column += tile_size) {
      add_tile<Kind>(a + row * depth, b + column * depth, depth, std::min(tile_size, rows - row),
                     std::min(tile_size, columns - column), c + row * c_stride + column, c_stride);
    }
  }
}

}  // namespace

void gemm(const Matrix& a, const Matrix& b, double* c, Summation summation) {
  const auto add = summation == Summation::Float ? add_block<Summation::Float> : add_block<Summation::Double>;
  if (a.rows == 0 || a.columns == 0 || b.columns == 0) return;
  const int64_t most_depth = std::min(a.columns, block_depth);
  std::vector<double> packed_a((std::min(a.rows, block_lines) + tile_size) * most_depth);
  std::vector<double> packed_b((std::min(b.columns, block_lines) + tile_size) * most_depth);
  for (int64_t column = 0; column < b.columns; column += block_lines) {
    const int64_t columns = std::min(block_lines, b.columns - column);
    for (int64_t step = 0; step < a.columns; step += block_depth) {
      const int64_t depth = std::min(block_depth, a.columns - step);
      pack_block(b.transposed(), column, columns, step, depth, packed_b.data());
      for (int64_t row = 0; row < a.rows; row += block_lines) {
        check_stop();
        const int64_t rows = std::min(block_lines, a.rows - row);
        pack_block(a, row, rows, step, depth, packed_a.data());
        add(packed_a.data(), packed_b.data(), depth, rows, columns, c + row * b.columns + column, b.columns);
      }
    }
  }
}

}  // namespace onnxray::ops
