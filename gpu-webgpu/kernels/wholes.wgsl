// The integers of onnxray/gpu/formulas.h. WGSL has none of 64 bits, so they are two words, the low one first. They have
// a sign unless the kernel has a tensor of uint64.
alias Whole = vec2<u32>;

fn whole(n: i32) -> Whole { return bitcast<Whole>(vec2(n, n >> 31u)); }
fn choose_whole(condition: bool, yes: Whole, no: Whole) -> Whole { return select(no, yes, condition); }
fn has_top_bit(a: Whole) -> bool { return a.y >= 0x80000000u; }
fn is_negative(a: Whole) -> bool { return !UNSIGNED && has_top_bit(a); }
fn is_equal(a: Whole, b: Whole) -> bool { return all(a == b); }
fn is_less_unsigned(a: Whole, b: Whole) -> bool { return select((a.y < b.y), (a.x < b.x), a.y == b.y); }
fn is_less(a: Whole, b: Whole) -> bool { return is_less_unsigned(a, b) != (is_negative(a) != is_negative(b)); }
fn larger(a: Whole, b: Whole) -> Whole { return select(a, b, is_less(a, b)); }
fn smaller(a: Whole, b: Whole) -> Whole { return select(a, b, is_less(b, a)); }

fn plus(a: Whole, b: Whole) -> Whole { return a + b + Whole(0u, u32((a.x + b.x) < a.x)); }
fn minus(a: Whole, b: Whole) -> Whole { return a - b - Whole(0u, u32(a.x < b.x)); }
fn negated_if(condition: bool, a: Whole) -> Whole { return select(a, minus(Whole(), a), condition); }
fn magnitude(a: Whole) -> Whole { return negated_if(is_negative(a), a); }

fn times(a: Whole, b: Whole) -> Whole {
  let low = Whole(a.x, b.x) & Whole(0xFFFFu);
  let high = Whole(a.x, b.x) >> Whole(16u);
  let first = high.x * low.y + ((low.x * low.y) >> 16u);
  let second = low.x * high.y + (first & 0xFFFFu);
  return Whole(a.x * b.x, high.x * high.y + (first >> 16u) + (second >> 16u) + a.x * b.y + a.y * b.x);
}

// WGSL takes the count of a shift modulo 32.
fn shifted_left(a: Whole, count: Whole) -> Whole {
  let n = count.x;
  if count.y != 0u || n >= 64u { return Whole(); }
  return select(Whole(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n))), Whole(0u, a.x << n), n >= 32u);
}

fn shifted_right(given: Whole, count: Whole) -> Whole {
  let n = count.x;
  let filler = Whole(select(0u, 0xFFFFFFFFu, is_negative(given)));
  if count.y != 0u || n >= 64u { return filler; }
  let a = given ^ filler;
  return select(Whole((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n), Whole(a.y >> n, 0u), n >= 32u) ^ filler;
}

// Rounds toward zero.
fn divided(a: Whole, b: Whole) -> Whole {
  var result = magnitude(a);
  let divisor = magnitude(b);
  if (result.y | divisor.y) == 0u {
    result.x /= divisor.x;
  } else {
    var rest = Whole();
    for (var bit = 0; bit < 64; bit++) {
      let overflows = has_top_bit(rest);
      rest = plus(rest, rest) | Whole(result.y >> 31u, 0u);
      result = plus(result, result);
      if overflows || !is_less_unsigned(rest, divisor) {
        rest = minus(rest, divisor);
        result.x |= 1u;
      }
    }
  }
  return negated_if(is_negative(a) != is_negative(b), result);
}

fn quotient(a: Whole, b: Whole) -> Whole {
  if is_equal(b, Whole()) { fail(); }
  return divided(a, b);
}

fn whole_remainder(a: Whole, b: Whole) -> Whole { return minus(a, times(quotient(a, b), b)); }

// Only 1 and -1 have a reciprocal.
fn whole_power(base: Whole, exponent: Whole) -> Whole {
  if has_top_bit(exponent) && !is_equal(base, whole(1)) && !is_equal(base, whole(-1)) { return Whole(); }
  var result = whole(1);
  var factor = base;
  for (var rest = negated_if(has_top_bit(exponent), exponent); any(rest != Whole());
       rest = Whole((rest.x >> 1u) | (rest.y << 31u), rest.y >> 1u)) {
    if (rest.x & 1u) != 0u { result = times(result, factor); }
    factor = times(factor, factor);
  }
  return result;
}

// The nearest i32.
fn narrowed(a: Whole, has_sign: bool) -> i32 {
  let low = bitcast<i32>(a.x);
  if has_sign && has_top_bit(a) { return select(-2147483647 - 1, low, is_equal(a, whole(low))); }
  return select(2147483647, low, is_equal(a, whole(low)) && low >= 0);
}

// Rounds once: the bits that are shifted out stick to the lowest one.
fn real(a: Whole) -> f32 {
  let size = magnitude(a);
  let spare = countLeadingZeros(size.y);
  let top = shifted_left(size, Whole(spare, 0u));
  let value = f32(top.y | u32(top.x != 0u)) * as_float((159u - spare) << 23u);
  return select(value, -value, is_negative(a));
}

// Of the magnitude, which saturates at `limit`. NaN gives 0.
fn whole_part(x: f32, limit: Whole) -> Whole {
  let bits = bitcast<u32>(x) & 0x7FFFFFFFu;
  let exponent = bits >> 23u;
  if exponent < 127u || is_nan(x) { return Whole(); }
  if exponent >= 191u { return limit; }
  let significand = (bits & 0x7FFFFFu) | 0x800000u;
  if exponent <= 150u { return Whole(significand >> (150u - exponent), 0u); }
  let size = shifted_left(Whole(significand, 0u), Whole(exponent - 150u, 0u));
  return select(limit, size, is_less_unsigned(size, limit));
}

fn limited(x: f32, highest: Whole) -> Whole {
  return negated_if((x < 0.0), whole_part(x, select(highest, Whole(0u, 0x80000000u), (x < 0.0))));
}

fn truncated(x: f32) -> Whole { return limited(x, Whole(0xFFFFFFFFu, 0xFFFFFFFFu)); }
fn saturated(x: f32) -> Whole { return limited(x, Whole(0xFFFFFFFFu, 0x7FFFFFFFu)); }
