#include "lines.cl"

DECLARE_CHUNKS(X)
DECLARE_CHUNKS(Y)

kernel void softmax(global const X* x, global Y* y, LINES) {
  BEGIN_LINE;
  Chunk peak = -INFINITY;
  EACH_CHUNK(i) {
    const Chunk value = within(ROOM(i), READ(X, x, i), -INFINITY);
    peak = LARGER(peak, value);
  }
  JOIN(peak, LARGER);
  Chunk total = 0;
  EACH_CHUNK(i) {
    const Chunk weight = exp_with_subnormals(READ(X, x, i) - peak);
    total += within(ROOM(i), weight, 0);
    if (!LOGARITHM) WRITE(Y, y, i, weight);
  }
  JOIN(total, PLUS);
#if LOGARITHM
  total = log(total);
  EACH_CHUNK(i) WRITE(Y, y, i, READ(X, x, i) - peak - total);
#else
  total = 1 / total;
  EACH_CHUNK(i) WRITE(Y, y, i, READ(Y, y, i) * total);
#endif
}
