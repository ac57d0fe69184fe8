// `ratio` and `square_root` of onnxray/gpu/formulas.h, for the type REAL. A device's own may be off by 3 ulp, so that
// the floor of 6 / 3 is 1.

#if DIVIDES_EXACTLY
#define ratio(a, b) ((a) / (b))
#define square_root sqrt
#else
// One of Newton's steps leaves two candidates, and `fma` gives the remainder of each.
INLINE REAL ratio(REAL a, REAL b) {
  const REAL rough = a / b;
  const REAL first = rough + fma(-rough, b, a) / b, rest = fma(-first, b, a);
  const REAL second = nextafter(first, copysign((REAL)INFINITY, rest) * b);
  return isnormal(first) ? (fabs(fma(-second, b, a)) < fabs(rest) ? second : first) : rough;
}

INLINE REAL square_root(REAL x) {
  const REAL rough = sqrt(x);
  const REAL first = rough + fma(-rough, rough, x) / (2 * rough), rest = fma(-first, first, x);
  const REAL second = nextafter(first, copysign((REAL)INFINITY, rest));
  return isnormal(first) ? (fabs(fma(-second, second, x)) < fabs(rest) ? second : first) : rough;
}
#endif
