#include "walk.cl"

// `walk` locates a head in x, y and `positions`, and has what to add to its position.
kernel void rotate_heads(global const X* x, long x_start, global Y* y, long y_start, global const C* cosines,
                         global const C* sines, long table_rows, long table_width, global const I* positions,
                         global const long* walk, long heads, long size, long pairs, long interleaved, FAULT) {
  EACH_SPAN(span, heads, size) {
    const long4 at = locate(walk, span.row);
    const long given = positions ? load_I(positions, at.s2) : 0;
    if (given < 0 || given >= table_rows - at.s3) {
      FAIL();
      return;
    }
    const long row = (given + at.s3) * table_width;
    EACH_COLUMN(i, span) {
      float value = load_X(x, x_start + at.s0 + i);
      if (i < 2 * pairs) {
        const bool is_second = interleaved ? i & 1 : i >= pairs;
        const long pair = interleaved ? i >> 1 : is_second ? i - pairs : i;
        const float other = load_X(x, x_start + at.s0 + (interleaved ? i ^ 1 : is_second ? pair : i + pairs));
        value = load_C(cosines, row + pair) * value + load_C(sines, row + pair) * (is_second ? other : -other);
      }
      store_Y(y, y_start + at.s1 + i, value);
    }
  }
}
