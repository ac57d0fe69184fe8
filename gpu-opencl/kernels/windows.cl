// Planes of depths by heights by widths. Each axis has the entries and the step of a gpu::Reach.

#include "walk.cl"

#define WINDOWS                                                                                               \
  global const X *xs, global Y *y, long planes, long plane_size, global const long *depth_reach, long depths, \
      long depth_step, global const long *height_reach, long heights, long height_step,                       \
      global const long *width_reach, long widths, long width_step

#define BEGIN_ROW(span)                                                \
  const long plane = span.row / heights / depths;                      \
  const long3 deep = vload3(span.row / heights % depths, depth_reach); \
  const long3 high = vload3(span.row % heights, height_reach)

// Loops over the offsets `at` of a window, with `wide` for its last axis.
#define EACH_TAP(at)                                                                                            \
  for (long d = 0; d < deep.s1; ++d)                                                                            \
    for (long h = 0; h < high.s1; ++h)                                                                          \
  _Pragma("clang loop unroll(disable) vectorize(disable)") for (long w = 0, at = plane * plane_size + deep.s0 + \
                                                                                 d * depth_step + high.s0 +     \
                                                                                 h * height_step + wide.s0;     \
                                                                w < wide.s1; ++w, at += width_step)

kernel void sum_windows(WINDOWS, float p, global const Y* bias, long channels, long span_elements) {
  EACH_SPAN(span, planes * depths * heights, widths) {
    BEGIN_ROW(span);
    const float start = bias ? load_Y(bias, plane % channels) : 0;
    EACH_COLUMN(i, span) {
      const long3 wide = vload3(i, width_reach);
      float total = start;
      EACH_TAP(at) {
        const float x = load_X(xs, at);
        total += TERM;
      }
      const float count = deep.s1 * high.s1 * wide.s1, padded = (float)deep.s2 * high.s2 * wide.s2;
      store_Y(y, span.row * widths + i, FINISH);
    }
  }
}

// The plain maximum or mean on a CPU. The rows of a window are folded first, as vectors, into one of at most WIDEST.
#define FOLD(a, b) (IS_MAXIMUM ? ((b) > (a) || (a) != (a) ? (b) : (a)) : (a) + (b))

kernel void pool_rows_first(WINDOWS, long width, long counts_padding, float lowest, long span_elements) {
  float line[WIDEST];
  const float neutral = IS_MAXIMUM ? NAN : 0;
  EACH_SPAN(span, planes * depths * heights, widths) {
    BEGIN_ROW(span);
    for (long next = 0; next < width; next += 16) {
      const long column = min(next, width - 16);
      float16 folded = neutral;
      for (long d = 0; d < deep.s1; ++d) {
#pragma nounroll
        for (long h = 0; h < high.s1; ++h) {
          const float16 x =
              load16_X(xs, plane * plane_size + deep.s0 + d * depth_step + high.s0 + h * height_step + column);
          folded = FOLD(folded, x);
        }
      }
      vstore16(folded, 0, line + column);
    }
    const long rows = deep.s1 * high.s1;
    const float counted_rows = counts_padding ? (float)deep.s2 * high.s2 : rows;
    EACH_COLUMN(i, span) {
      global const long* wide = width_reach + 3 * i;
      float folded = line[wide[0]];
#pragma nounroll
      for (long w = 1; w < wide[1]; ++w) folded = FOLD(folded, line[wide[0] + w * width_step]);
      if (!IS_MAXIMUM) folded /= counted_rows * wide[1 + counts_padding];
      store_Y(y, span.row * widths + i, rows > 0 && wide[1] > 0 ? folded : IS_MAXIMUM ? lowest : 0);
    }
  }
}

kernel void max_pool(WINDOWS, global long* indices, long by_columns, global const long* image, float lowest,
                     long span_elements) {
  EACH_SPAN(span, planes * depths * heights, widths) {
    BEGIN_ROW(span);
    EACH_COLUMN(i, span) {
      const long3 wide = vload3(i, width_reach);
      X_value best = lowest;
      long found = -1;
      EACH_TAP(at) {
        const X_value x = load_X(xs, at);
        const bool wins = (found < 0) | (x > best) | (best != best);
        best = wins ? x : best;
        found = wins ? at : found;
      }
      if (y) store_Y(y, span.row * widths + i, best);
      if (!indices) continue;
      if (by_columns && found >= 0) {
        const long row = found / image[2];
        found =
            plane * plane_size + (found % image[2] * image[1] + row % image[1]) * image[0] + row / image[1] % image[0];
      }
      indices[span.row * widths + i] = found;
    }
  }
}
