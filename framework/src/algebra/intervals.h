#pragma once

// Interval arithmetic that rounds outward: a result holds every value that its operands allow.

#include <algorithm>

#include "onnxray/dim.h"

namespace onnxray::algebra {

__extension__ using Wide = __int128;

/// Rounds down. `divisor` is not 0.
template <class Integer> Integer floor_quotient(Integer dividend, Integer divisor) {
  const Integer quotient = dividend / divisor;
  return dividend % divisor != 0 && (dividend < 0) != (divisor < 0) ? quotient - 1 : quotient;
}

/// From 0 to `modulus` - 1, which is positive.
inline int64_t floor_remainder(int64_t dividend, int64_t modulus) {
  const int64_t remainder = dividend % modulus;
  return remainder < 0 ? remainder + modulus : remainder;
}

/// Whether `number` fits int64_t and can be negated.
inline bool fits(Wide number) { return number > Interval::no_low && number <= Interval::no_high; }

/// A lower or an upper limit that may be outside int64_t, weakened so that it is inside.
inline int64_t as_low(Wide limit) {
  return static_cast<int64_t>(std::clamp<Wide>(limit, Interval::no_low, Interval::no_high - 1));
}
inline int64_t as_high(Wide limit) {
  return static_cast<int64_t>(std::clamp<Wide>(limit, Interval::no_low + 1, Interval::no_high));
}

inline bool has_low(Interval a) { return a.low != Interval::no_low; }
inline bool has_high(Interval a) { return a.high != Interval::no_high; }
inline bool is_single(Interval a) { return a.low == a.high && has_low(a) && has_high(a); }
inline Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
inline Interval intersection(Interval a, Interval b) { return {std::max(a.low, b.low), std::min(a.high, b.high)}; }
inline Interval exactly(int64_t number) { return {as_low(number), as_high(number)}; }

inline Interval interval_sum(Interval a, Interval b) {
  return {has_low(a) && has_low(b) ? as_low(Wide{a.low} + b.low) : Interval::no_low,
          has_high(a) && has_high(b) ? as_high(Wide{a.high} + b.high) : Interval::no_high};
}

inline Interval interval_product(Interval a, Interval b) {
  // An open end counts as 2^63, so that its product with anything but 0 is open again.
  const auto top = [](Interval of) { return has_high(of) ? Wide{of.high} : Wide{1} << 63; };
  const auto [low, high] = std::minmax({Wide{a.low} * b.low, a.low * top(b), top(a) * b.low, top(a) * top(b)});
  return {as_low(low), as_high(high)};
}

/// Of the quotients that are defined.
inline Interval interval_quotient(Interval a, Interval b) {
  if (b.low < 0) return hull(hull(a, interval_product(a, {-1, -1})), {-1, 0});
  const int64_t least = std::max<int64_t>(b.low, 1);
  const int64_t most = std::max(b.high, least);
  Interval result;
  if (has_low(a)) result.low = a.low < 0 ? floor_quotient(a.low, least) : has_high(b) ? a.low / most : 0;
  if (has_high(a)) result.high = a.high >= 0 ? a.high / least : has_high(b) ? floor_quotient(a.high, most) : -1;
  return result;
}

}  // namespace onnxray::algebra
