#include "lines.cl"

#ifdef WIDTH
DECLARE_CHUNKS(X)
DECLARE_CHUNKS(Y)
INLINE Chunk combine(Chunk a, Chunk b) { return COMBINE(a, b); }
#endif

kernel void fold_floats(global const X* xs, global Y* y, float p, float length, LINES) {
  BEGIN_LINE;
  Chunk total = NEUTRAL;
  EACH_CHUNK(i) {
    const Chunk x = READ(X, xs, i);
    total = combine(total, within(ROOM(i), MAP(x), NEUTRAL));
  }
  JOIN(total, combine);
  WRITE_RESULT(Y, y, FINISH(total));
}

// `totals` carries each line's total from one range to the next.
kernel void fold_integers(global const X* xs, global Y* y, global WHOLE* totals, long count, long line_length,
                          long inner, RANGE) {
  const long line = get_global_id(0);
  if (line >= count) return;
  const long start = line / inner * line_length * inner + line % inner;
  const WHOLE length = max(line_length, 1L);
  WHOLE total = range_first == 0 ? NEUTRAL : totals[line];
  for (long i = range_first; i < range_end; ++i) {
    const WHOLE x = load_X(xs, start + i * inner), term = MAP(x);
    total = COMBINE(total, term);
  }
  totals[line] = total;
  store_Y(y, line, FINISH(total));
}
