// Any element-wise formula with broadcasting. The result is rows of `length` elements, along which each input is dense
// or repeats one element. A work item takes `span` elements of `height` rows.
//
// EACH_INPUT(F) calls F(index, type, step along a row) for each tensor. FORMULA sets `result` from x0, x1, ...
// `axes` has, for each outer axis from the innermost on, its size and then each tensor's stride.

#include "functions.cl"

#if LANES == 16
#define VALUE(T) V
#else
#define VALUE(T) T##_value
#endif

#define DECLARE(i, T, step) DECLARE_LANES(T)
EACH_INPUT(DECLARE)
DECLARE_LANES(Y)

#define PARAMETER(i, T, step) global const T *input##i,
#define START(i, T, step) long start##i = 0;
#define MOVE(i, T, step) start##i += index * *next++;
#define READ(i, T, step) \
  const VALUE(T) x##i = step ? fetch_##T(input##i, start##i + at, 1, end - at) : (VALUE(T))load_##T(input##i, start##i);

kernel void elementwise(EACH_INPUT(PARAMETER) NUMBERS global Y* y, global const long* axes, long rank, long rows,
                        long length, long span, long height) {
  // Each node of a chain rounds its own result.
#pragma OPENCL FP_CONTRACT OFF
  const long spans = (length + span - 1) / span;
  const long first_row = get_global_id(0) / spans * height;
  const long first = get_global_id(0) % spans * span;
  const long end = min(first + span, length);
  for (long row = first_row; row < min(first_row + height, rows); ++row) {
    EACH_INPUT(START)
    global const long* next = axes;
    for (long axis = 0, rest = row; axis < rank; ++axis) {
      const long size = *next++;
      const long index = axis + 1 == rank ? rest : rest % size;
      if (axis + 1 != rank) rest /= size;
      EACH_INPUT(MOVE)
    }
    for (long at = first; at < end; at += LANES) {
      EACH_INPUT(READ)
      VALUE(Y) result;
      FORMULA
      put_Y(y, row * length + at, 1, end - at, result);
    }
  }
}
