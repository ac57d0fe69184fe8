#include "lines.cl"

#ifdef WIDTH
DECLARE_CHUNKS(X)
DECLARE_CHUNKS(Y)
INLINE Chunk combine(Chunk a, Chunk b) { return COMBINE(a, b); }
#endif

// Each line of `whole` elements is cut into `parts`, which are the lines here.
kernel void fold_floats(global const X* xs, global Y* y, float p, float length, long whole, long parts, LINES) {
  BEGIN_LINE;
  const long skipped = line.outer % parts * line_length;
  line.start = (line.outer / parts * whole + skipped) * inner_count + line.inner;
  line.length = min(line_length, whole - skipped);
  Chunk total = NEUTRAL;
  EACH_CHUNK(i) {
    const Chunk x = READ(X, xs, i);
    total = combine(total, within(ROOM(i), MAP(x), NEUTRAL));
  }
  JOIN(total, combine);
  WRITE_RESULT(Y, y, FINISH(total));
}

kernel void fold_integers(global const X* xs, global Y* y, long count, long line_length, long inner) {
  const long line = get_global_id(0);
  if (line >= count) return;
  const long start = line / inner * line_length * inner + line % inner;
  const WHOLE length = max(line_length, 1L);
  WHOLE total = NEUTRAL;
  for (long i = 0; i < line_length; ++i) {
    const WHOLE x = load_X(xs, start + i * inner), term = MAP(x);
    total = COMBINE(total, term);
  }
  store_Y(y, line, FINISH(total));
}
