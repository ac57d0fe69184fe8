#include "lines.cl"
#define REAL Chunk
#include "nearest.cl"

DECLARE_CHUNKS(X)
DECLARE_CHUNKS(Q)
DECLARE_CHUNKS(S)

#define SMALLER(a, b) ((b) < (a) ? (b) : (a))

// Halves round to even, and NaN becomes `lowest`. Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
INLINE Chunk rounded(Chunk x, Chunk lowest, Chunk highest) {
  const Chunk bounded = x >= lowest ? SMALLER(x, highest) : lowest;
  return convert_chunk(as_integers(bounded + 0x1.8p23f) - as_int(0x1.8p23f));
}

// The one line is the whole tensor. Any of the results may be null.
kernel void quantize_dynamically(global const X* x, global Q* y, global S* scales, global Q* zeros, LINES) {
  BEGIN_LINE;
  Chunk low = 0, high = 0;
  EACH_CHUNK(i) {
    const Chunk value = READ(X, x, i);
    low = SMALLER(low, value);
  }
  JOIN(low, SMALLER);
  EACH_CHUNK(i) {
    const Chunk value = READ(X, x, i);
    high = LARGER(high, value);
  }
  JOIN(high, LARGER);
  const Chunk scale = low == high ? (Chunk)1 : ratio(high - low, 255), zero = rounded(ratio(-low, scale), 0, 255);
  if (scales) WRITE_RESULT(S, scales, scale);
  if (zeros) WRITE_RESULT(Q, zeros, zero);
  if (y) EACH_CHUNK(i) WRITE(Q, y, i, rounded(ratio(READ(X, x, i), scale), -zero, 255 - zero) + zero);
}
