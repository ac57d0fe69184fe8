// The tensor is [outer, length, inner] around the axis. If CODE_BITS is not 0, quantized elements are packed codes of
// so many bits, and `values` has what each stands for.

#include "walk.cl"
#define REAL float
#include "nearest.cl"

#define PARAMETERS                                                                                                  \
  global const S *restrict scales, long scale_varies, global const Q *restrict zeros, long zero_varies, long outer, \
      long length, long inner, long block

#if CODE_BITS
typedef float Steps;
INLINE Steps steps_at(global const Q* p, long i, global const float* values) {
  const long byte = i * CODE_BITS / 8;
  const int shift = i * CODE_BITS % 8;
  // A code of 6 bits may lie in two bytes.
  const int rest = 8 % CODE_BITS != 0 && shift + CODE_BITS > 8 ? p[byte + 1] << 8 : 0;
  return values[(p[byte] | rest) >> shift & ((1 << CODE_BITS) - 1)];
}
#else
typedef WHOLE Steps;
#define steps_at(p, i, values) ((Steps)load_Q(p, i))
#endif

#define PARAMETERS_AT(parameter)                                \
  const float scale = load_S(scales, (parameter)*scale_varies); \
  const Steps zero = zeros ? steps_at(zeros, (parameter)*zero_varies, values) : 0

// Runs `statement` with the `scale` and `zero` of each element `at`.
#define EACH_ELEMENT(statement)                                                                            \
  const long columns = inner == 1 ? length : inner;                                                        \
  EACH_SPAN(span, outer* length* inner / columns, columns) {                                               \
    if (block == 0 && (inner > 1 || !(scale_varies | zero_varies))) {                                       \
      PARAMETERS_AT(span.row % length);                                                                    \
      for (long at = span.row * columns + span.first; at < span.row * columns + span.end; ++at) statement; \
      continue;                                                                                            \
    }                                                                                                      \
    EACH_COLUMN(i, span) {                                                                                 \
      const long at = span.row * columns + i;                                                              \
      const long parameter = block == 0 ? i : blocked_parameter(at, length, inner, block);                 \
      PARAMETERS_AT(parameter);                                                                            \
      statement;                                                                                           \
    }                                                                                                      \
  }

INLINE long blocked_parameter(long at, long length, long inner, long block) {
  const long row = at / inner;
  return (row / length * ((length - 1) / block + 1) + row % length / block) * inner + at % inner;
}

kernel void dequantize(global const Q* restrict x, global T* restrict y, global const float* values, PARAMETERS) {
  EACH_ELEMENT(store_T(y, at, (float)(steps_at(x, at, values) - zero) * scale));
}

// Rounds to the type in which the division is to be done.
INLINE float narrowed(float x) {
#if SIGNIFICAND_BITS == 11
  ushort stored;
  vstore_half(x, 0, (private half*)&stored);
  return vload_half(0, (private half*)&stored);
#elif SIGNIFICAND_BITS == 8
  return as_float((uint)ROUNDED_TO_BFLOAT(x, as_uint(x)) << 16);
#else
  return x;
#endif
}

// Halves round to even, and NaN becomes the lowest integer.
INLINE int quantized(float x, float scale, float zero, float lowest, float highest) {
  const float steps = narrowed(ratio(narrowed(x), narrowed(scale)));
  const float bounded = steps >= lowest - zero ? (steps < highest - zero ? steps : highest - zero) : lowest - zero;
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits. Unlike rint, it is vectorized by CPU drivers.
  return as_int(bounded + 0x1.8p23f) - as_int(0x1.8p23f) + (int)zero;
}

kernel void quantize(global const T* restrict x, global Q* restrict y, global const float* values, float lowest,
                     float highest, PARAMETERS) {
  EACH_ELEMENT(store_Q(y, at, quantized(load_T(x, at), scale, zero, lowest, highest)));
}
