// The functions that element-wise formulas call.

#include "lanes.cl"

// x * P(x^2) / Q(x^2), a fit whose error is below 5e-7. Drivers' own erf is often not vectorized.
INLINE V quick_erf(V wide) {
  const V x = at_most(at_least(wide, -4.0f), 4.0f);
  const V s = x * x;
  const V p = 1.128379107e+00f + s * (1.935428679e-01f + s * (5.310144648e-02f +
              s * (3.883247031e-03f + s * (2.845632553e-04f + s * 1.986793677e-06f))));
  const V q = 1.000000000e+00f + s * (5.048554540e-01f + s * (1.153490841e-01f +
              s * (1.520705875e-02f + s * (1.185546746e-03f + s * 3.742015178e-05f))));
  return s == 16.0f ? x * 0.25f : at_most(at_least(x * p / q, -1.0f), 1.0f);
}

INLINE V sigmoid(V x) {
  const V small = exp(-fabs(x));
  return (x < 0.0f ? small : (V)1.0f) / (1.0f + small);
}
INLINE V hard_sigmoid(V x, float alpha, float beta) { return at_most(at_least(alpha * x + beta, 0.0f), 1.0f); }
INLINE V softplus(V x) { return at_least(x, 0.0f) + log1p(exp(-fabs(x))); }
INLINE V gelu(V x) { return 0.5f * x * (1.0f + quick_erf(x * M_SQRT1_2_F)); }
INLINE V gelu_by_tanh(V x) { return x * sigmoid(1.5957691216f * x * (1.0f + 0.044715f * x * x)); }

INLINE V floored_remainder(V a, V b) {
  const V rest = fmod(a, b);
  return rest == 0.0f ? copysign(rest, b) : (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

// Integer powers wrap. Only 1 and -1 have a reciprocal.
INLINE long whole_power(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  ulong result = 1, factor = base;
  for (ulong rest = abs(exponent); rest != 0; rest /= 2, factor *= factor) result *= rest % 2 ? factor : 1;
  return result;
}

// The lowest integer divided by -1 would trap.
#define IS_MINUS_ONE(b) ((b) < 0 && (b) == -1)
#define QUOTIENT(a, b) ((b) == 0 ? FAIL() : IS_MINUS_ONE(b) ? 0 - (a) : (a) / (b))
#define REMAINDER(a, b) ((b) == 0 ? FAIL() : IS_MINUS_ONE(b) ? 0 : (a) % (b))
#define FLOORED(rest, b) ((rest) != 0 && ((rest) < 0) != ((b) < 0) ? (rest) + (b) : (rest))
#define TRUNCATED(x) ((x) < 0 ? (ulong)convert_long_sat(x) : convert_ulong_sat(x))
