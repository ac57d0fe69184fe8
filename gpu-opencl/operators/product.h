#pragma once

// The tuned matrix product, for all operators that are lowered to one.

#include "operators/tiles.h"

namespace onnxray::opencl {

/// Matrices inside a tensor of any float type. All numbers count elements.
struct Matrices {
  Operand tensor;
  int64_t row_stride;
  int64_t column_stride;
  Sizes batch_strides = {};  ///< one for each axis of the batch; 0 where it is broadcast
  int64_t offset = 0;
};

/// `c = alpha * a * b` for each index of `batch`. `a` is rows by depth, and `b` is depth by columns.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrices a;
  Matrices b;  ///< packed once if it is a constant input
  Matrices c;  ///< its column stride is 1
  Sizes batch = {};
  float alpha = 1;
};

void multiply(StepRecorder& step, const Product& product);

/// The same with an epilogue, whose addend has these strides, and with `b` as quantized numbers if those are given.
void multiply(StepRecorder& step, const Product& product, Epilogue epilogue, const ResultStrides& addend,
              const std::optional<Quantization>& quantization);

/// The same as `multiply`, where `a` and `b` are both contiguous along the depth, and `c` is of floats. A CPU leaves
/// `b` unpacked for few rows.
void multiply_along_rows(StepRecorder& step, const Product& product);

/// For dense row-major matrices of one integer type, without offsets or `alpha`. Sums wrap.
void multiply_integers(StepRecorder& step, const Product& product);

}  // namespace onnxray::opencl
