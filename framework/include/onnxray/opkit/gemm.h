#pragma once

#include <cstdint>

#include "onnxray/export.h"

namespace onnxray::ops {

/// A view of a matrix of doubles, with any strides.
struct Matrix {
  /// Of dense row-major elements.
  static Matrix of(const double* data, int64_t rows, int64_t columns) { return {data, rows, columns, columns, 1}; }
  [[nodiscard]] Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  const double* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

/// How products are summed. `Float` rounds after each step, in order and in blocks of 128, as the float32 kernels of
/// runtimes do. That matters where the sum is quantized next: one step's difference grows through the later layers.
enum class Summation { Double, Float };

/// Adds the product of `a` and `b` to the dense row-major `c`, which has a.rows by b.columns elements and overlaps
/// neither. `b` has a.columns rows.
ONNXRAY_API void gemm(const Matrix& a, const Matrix& b, double* c, Summation summation = Summation::Double);

}  // namespace onnxray::ops
