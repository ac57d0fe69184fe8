#include "walk.cl"

INLINE void store_rounded(global Y* y, long at, float value) {
#if Y_IS_FLOAT
  store_Y(y, at, value);
#else
  store_Y(y, at, clamp(rint(value), (float)Y_LOWEST, (float)Y_HIGHEST));
#endif
}

// A weight of 0 must not bring in an infinity that lies next to the element.
INLINE float sum_of_taps(global const X* x, long step, global const long* indices, global const float* weights,
                         long width) {
  float total = 0;
  for (long tap = 0; tap < width; ++tap) {
    const float term = weights[tap] * load_X(x, indices[tap] * step);
    total += weights[tap] != 0 ? term : 0;
  }
  return total;
}

// The usual width gets a loop that is unrolled.
INLINE float weighted_sum(global const X* x, long step, global const long* indices, global const float* weights,
                          long width) {
  return width == 2 ? sum_of_taps(x, step, indices, weights, 2) : sum_of_taps(x, step, indices, weights, width);
}

// Resizes [outer, from, inner] to [outer, to, inner], by a ResizeTaps.
kernel void interpolate(global const X* restrict x, global Y* restrict y, global const long* restrict indices,
                        global const float* restrict weights, long width, long outer, long from, long to, long inner,
                        long span_elements) {
  if (inner == 1) {
    EACH_SPAN(span, outer, to)
    EACH_COLUMN(i, span) store_rounded(
        y, span.row * to + i, weighted_sum(x + span.row * from, 1, indices + i * width, weights + i * width, width));
    return;
  }
  EACH_SPAN(span, outer * to, inner) {
    const long first = span.row % to * width, start = span.row / to * from * inner;
    EACH_COLUMN(i, span)
    store_rounded(y, span.row * inner + i, weighted_sum(x + start + i, inner, indices + first, weights + first, width));
  }
}
