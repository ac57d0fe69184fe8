#include "walk.cl"

INLINE void store_rounded(global Y* y, long at, float value) {
#if Y_IS_FLOAT
  store_Y(y, at, value);
#else
  store_Y(y, at, clamp(rint(value), (float)Y_LOWEST, (float)Y_HIGHEST));
#endif
}

// A weight of 0 must not bring in an infinity that lies next to the element.
INLINE float weighted_sum(global const X* x, long step, global const long* indices, global const float* weights,
                          long width) {
  float total = 0;
  for (long tap = 0; tap < TAPS; ++tap) {
    const float term = weights[tap] * load_X(x, indices[tap] * step);
    total += weights[tap] != 0 ? term : 0;
  }
  return total;
}

// Resizes [outer, from, inner] to [outer, to, inner], by a ResizeTaps.
kernel void interpolate(global const X* restrict x, global Y* restrict y, global const long* restrict indices,
                        global const float* restrict weights, long width, long outer, long from, long to, long inner) {
  if (inner == 1) {
    EACH_SPAN(span, outer, to)
    EACH_COLUMN(i, span) store_rounded(
        y, span.row * to + i, weighted_sum(x + span.row * from, 1, indices + i * TAPS, weights + i * TAPS, width));
    return;
  }
  EACH_SPAN(span, outer * to, inner) {
    const long first = span.row % to * TAPS, start = span.row / to * from * inner;
    EACH_COLUMN(i, span)
    store_rounded(y, span.row * inner + i, weighted_sum(x + start + i, inner, indices + first, weights + first, width));
  }
}
