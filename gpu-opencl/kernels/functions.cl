// The functions that element-wise formulas call, beside those of prelude.cl.

#include "lanes.cl"
#define REAL V
#include "nearest.cl"

FORMULA_FUNCTIONS

// Integer powers wrap. Only 1 and -1 have a reciprocal.
INLINE long whole_power(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  ulong result = 1, factor = base;
  for (ulong rest = abs(exponent); rest != 0; rest /= 2, factor *= factor) result *= rest % 2 ? factor : 1;
  return result;
}

// The lowest integer divided by -1 would trap.
#define IS_MINUS_ONE(b) ((b) < 0 && (b) == -1)
#define quotient(a, b) ((b) == 0 ? FAIL() : IS_MINUS_ONE(b) ? (long)minus(0, a) : (a) / (b))
#define whole_remainder(a, b) ((b) == 0 ? FAIL() : IS_MINUS_ONE(b) ? 0 : (a) % (b))
#define shifted_left(a, b) ((ulong)(b) < 64 ? (ulong)(a) << (b) : 0)
#define shifted_right(a, b) \
  ((a) < 0 ? (long)(a) >> ((ulong)(b) < 64 ? (b) : 63) : (ulong)(b) < 64 ? (ulong)(a) >> (b) : 0)
#define truncated(x) ((x) < 0 ? (ulong)convert_long_sat(x) : convert_ulong_sat(x))
#define saturated convert_long_sat
