// What is done to a sum of products before it is stored: ACTIVATION(clamp(sum * scale + shift + beta * addend)).
// The scale and shift have an element for each column. Any of the three tensors may be null.

#include "functions.cl"

DECLARE_LANES(C)

#define EPILOGUE                                                                                                  \
  global C *c, global const C *scale, global const C *shift, global const C *addend, float alpha, float beta, \
      float low, float high

#define SCALE_AT(column, count) (scale ? alpha * fetch_C(scale, column, 1, count) : (V)alpha)
#define SHIFT_AT(column, count) (shift ? fetch_C(shift, column, 1, count) : (V)0)

INLINE V activated(V sum, float low, float high) {
  const V x = at_most(at_least(sum, low), high);
  return ACTIVATION;
}
