#include "lines.cl"

DECLARE_CHUNKS(X)
DECLARE_CHUNKS(Y)
#ifdef P_IS_FLOAT
DECLARE_CHUNKS(P)
#endif
#ifdef M_IS_FLOAT
DECLARE_CHUNKS(M)
#endif

// Declares the line's `mean` and `variance`, in two passes, which a large mean does not disturb.
#define MOMENTS(ELEMENT, centered)                                 \
  Chunk mean = 0, variance = 0;                                    \
  if (centered) EACH_CHUNK(i) mean += within(ROOM(i), ELEMENT(i), 0); \
  JOIN(mean, PLUS);                                                \
  mean = (centered) ? mean / (float)line.length : (Chunk)0;        \
  EACH_CHUNK(i) {                                                  \
    const Chunk deviation = within(ROOM(i), ELEMENT(i) - mean, 0); \
    variance += deviation * deviation;                             \
  }                                                                \
  JOIN(variance, PLUS);                                            \
  variance /= (float)line.length

#define INPUT(i) READ(X, x, i)
#define OF_BLOCK(T, p, i) read_##T(p, i, ROOM(i))
#define TO_OWN_BLOCK(p, blocks) \
  if (blocks > 1) p += line.outer % blocks * line.length
#if ADDS
#define SUM(i) (INPUT(i) + (skip ? OF_BLOCK(X, skip, i) : (Chunk)0) + (bias ? OF_BLOCK(X, bias, i) : (Chunk)0))
#else
#define SUM INPUT
#endif

kernel void normalize_layers(global const X* x, global const X* skip, long skip_blocks, global const X* bias,
                             global const P* scale, long scale_blocks, global const P* shift, long shift_blocks,
                             long centered, float epsilon, global Y* y, global Y* sum, global M* means,
                             global M* factors, LINES) {
  BEGIN_LINE;
  TO_OWN_BLOCK(skip, skip_blocks);
  TO_OWN_BLOCK(scale, scale_blocks);
  TO_OWN_BLOCK(shift, shift_blocks);
  MOMENTS(SUM, centered);
  const Chunk factor = 1 / sqrt(variance + epsilon);
  if (means) WRITE_RESULT(M, means, mean);
  if (factors) WRITE_RESULT(M, factors, factor);
  EACH_CHUNK(i) {
    Chunk value = SUM(i);
    if (ADDS && sum) WRITE(Y, sum, i, value);
    value = (value - mean) * factor;
    if (scale) value *= OF_BLOCK(P, scale, i);
    if (shift) value += OF_BLOCK(P, shift, i);
    if (y) WRITE(Y, y, i, value);
  }
}

kernel void find_moments(global const X* x, global Y* means, global Y* variances, LINES) {
  BEGIN_LINE;
  MOMENTS(INPUT, true);
  WRITE_RESULT(Y, means, mean);
  WRITE_RESULT(Y, variances, variance);
}

// A line runs along the channels.
kernel void normalize_responses(global const X* x, long size, float factor, float beta, float bias, global Y* y,
                                LINES) {
  BEGIN_LINE;
  EACH_CHUNK(i) {
    Chunk total = 0;
    for (long near = i - min((size - 1) / 2, i); near <= i + min(size / 2, line.length - 1 - i); ++near) {
      const Chunk value = INPUT(near);
      total += value * value;
    }
    WRITE(Y, y, i, INPUT(i) / pow(bias + factor * total, (Chunk)beta));
  }
}
