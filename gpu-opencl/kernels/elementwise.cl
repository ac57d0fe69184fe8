// Any element-wise formula with broadcasting. The result is rows of `length` elements, along which each tensor has a
// step: any for vectors, and otherwise 0 or 1. A work item takes `span` elements of `height` rows.
//
// EACH_INPUT(F) calls F(index, type) for each input. FORMULA sets `result` from x0, x1, ...
// `axes` has, for the rows and then for each outer axis, its size and the stride of each input and of the result.

#include "functions.cl"

#if LANES == 16
#define VALUE(T) V
#define READ(i, T)                                                      \
  const V x##i = step##i == 0 ? (V)load_##T(input##i, start##i) \
                              : fetch_##T(input##i, start##i + at * step##i, step##i, end - at);
#else
#define VALUE(T) T##_value
#define READ(i, T) \
  const VALUE(T) x##i = step##i ? load_##T(input##i, start##i + at) : load_##T(input##i, start##i);
#endif

#define DECLARE(i, T) DECLARE_LANES(T)
EACH_INPUT(DECLARE)
DECLARE_LANES(Y)

#define PARAMETER(i, T) global const T *input##i,
#define STEP(i, T) const long step##i = *axes++;
#define START(i, T) long start##i = 0;
#define MOVE(i, T) start##i += index * *next++;

kernel void elementwise(EACH_INPUT(PARAMETER) NUMBERS global Y* y, global const long* axes, long rank, long rows,
                        long length, long span, long height) {
  const long spans = (length + span - 1) / span;
  ++axes;
  EACH_INPUT(STEP) STEP(_y, Y)
  const long first_row = get_global_id(0) / spans * height;
  const long first = get_global_id(0) % spans * span;
  const long end = min(first + span, length);
  for (long row = first_row; row < min(first_row + height, rows); ++row) {
    // Each node of a chain rounds its own result.
#pragma OPENCL FP_CONTRACT OFF
    EACH_INPUT(START) START(_y, Y)
    global const long* next = axes;
    for (long axis = 0, rest = row; axis < rank; ++axis) {
      const long size = *next++;
      const long index = axis + 1 == rank ? rest : rest % size;
      if (axis + 1 != rank) rest /= size;
      EACH_INPUT(MOVE) MOVE(_y, Y)
    }
    for (long at = first; at < end; at += LANES) {
      EACH_INPUT(READ)
      VALUE(Y) result;
      FORMULA
      put_Y(y, start_y + at * (LANES == 16 ? step_y : 1), step_y, end - at, result);
    }
  }
}
