// The functions of reals in onnxray/gpu/formulas.h. WGSL's own may be off by 2^-11, and may give anything for a
// negative base, an infinity or NaN, so most are replaced.

// A compiler may regroup sums, and drop a case in which it sees an infinity or NaN. It cannot see through these two.
fn as_float(bits: u32) -> f32 { return bitcast<f32>(bits | (u32(u.items) >> 31u)); }
fn bits_of(x: f32) -> u32 { return bitcast<u32>(x) | (u32(u.items) >> 31u); }

fn infinity() -> f32 { return as_float(0x7F800000u); }
fn nan() -> f32 { return as_float(0x7FC00000u); }
fn is_nan(x: f32) -> bool { return (bits_of(x) & 0x7FFFFFFFu) > 0x7F800000u; }
fn is_inf(x: f32) -> bool { return (bits_of(x) & 0x7FFFFFFFu) == 0x7F800000u; }
fn is_finite(x: f32) -> bool { return (bits_of(x) & 0x7F800000u) != 0x7F800000u; }
fn choose(condition: bool, yes: f32, no: f32) -> f32 { return select(no, yes, condition); }
fn fabs(x: f32) -> f32 { return abs(x); }
fn rint(x: f32) -> f32 { return round(x); }
fn copysign(x: f32, y: f32) -> f32 {
  return as_float((bitcast<u32>(x) & 0x7FFFFFFFu) | (bitcast<u32>(y) & 0x80000000u));
}

// These two mend the adapter's estimate of the significand by its remainder, which the low 32 bits of a product give.
fn ratio(a: f32, b: f32) -> f32 {
  let bits = bitcast<vec2<u32>>(vec2(a, b));
  let exponents = (bits >> vec2(23u)) & vec2(255u);
  let top = (bits.x & 0x7FFFFFu) | 0x800000u;
  let bottom = (bits.y & 0x7FFFFFu) | 0x800000u;
  let shift = 23u + u32(top < bottom);
  let inverse = 1.0 / f32(bottom);
  let rough = u32(f32(top) * f32(1u << shift) * inverse);
  let near = rough + bitcast<u32>(i32(round(f32(bitcast<i32>((top << shift) - rough * bottom)) * inverse)));
  let twice = 2 * bitcast<i32>((top << shift) - near * bottom);
  let nearest = near + u32(twice > i32(bottom)) - u32(twice < -i32(bottom));
  let exponent = exponents.x - exponents.y + 149u - shift;  // less the 1 that the significand adds
  let are_normal = all(vec3(exponents - 1u, exponent) < vec3(254u));
  return select(a / b, bitcast<f32>(((bits.x ^ bits.y) & 0x80000000u) + (exponent << 23u) + nearest), are_normal);
}

fn square_root(x: f32) -> f32 {
  let exponent = bitcast<u32>(x) >> 23u;
  let significand = (bitcast<u32>(x) & 0x7FFFFFu) | 0x800000u;
  let shift = 24u - (exponent & 1u);
  let rough = u32(sqrt(f32(significand) * f32(1u << shift)));
  let error = f32(bitcast<i32>((significand << shift) - rough * rough)) / f32(2u * rough);
  let near = rough + bitcast<u32>(i32(round(error)));
  let rest = bitcast<i32>((significand << shift) - near * near);
  let nearest = near + u32(rest > i32(near)) - u32(rest <= -i32(near));
  let other = select(sqrt(x), nan(), (x < 0.0));
  return select(other, bitcast<f32>((((exponent + 148u - shift) / 2u) << 23u) + nearest), exponent - 1u < 254u);
}

// Of the low 16 bits. WGSL's own may take a subnormal half for 0, and small weights and scales often are one.
fn from_half(bits: u32) -> f32 {
  let tiny = bitcast<f32>(bitcast<u32>(f32(bits & 0x3FFu) * 0x1p-24) | ((bits & 0x8000u) << 16u));
  return select(unpack2x16float(bits).x, tiny, (bits & 0x7C00u) == 0u);
}

// These two round to the nearest, and halves to even. WGSL leaves that open.
fn half_bits(x: f32) -> u32 {
  let sign_bit = (bitcast<u32>(x) >> 16u) & 0x8000u;
  let bits = bitcast<u32>(x) & 0x7FFFFFFFu;
  if bits >= 0x477FF000u { return sign_bit | select(0x7C00u, 0x7E00u, is_nan(x)); }
  if bits < 0x38800000u { return sign_bit | u32(round(abs(x) * 16777216.0)); }
  return sign_bit | ((bits - 0x38000000u + 0xFFFu + ((bits >> 13u) & 1u)) >> 13u);
}

fn bfloat_bits(x: f32) -> u32 {
  let bits = bitcast<u32>(x);
  return select((bits + 0x7FFFu + ((bits >> 16u) & 1u)) >> 16u, 0x7FC0u, is_nan(x));
}

// Kahan's summation: `total` is a sum, and what its rounding has added.
fn compensated_sum(total: vec2<f32>, x: f32) -> vec2<f32> {
  let term = as_float(bitcast<u32>(x - total.y));
  let sum = as_float(bitcast<u32>(total.x + term));
  return vec2(sum, select(0.0, as_float(bitcast<u32>(sum - total.x)) - term, is_finite(sum)));
}

// These two go by the bits of a subnormal number, as a driver's own may take it for 0. They are exact for a whole
// power of two.
fn power_of_two(x: f32) -> f32 {
  // A driver may lack the last binade below infinity too.
  let is_tiny = x < -126.0;
  let power = clamp(x, -152.0, 128.0) + select(select(0.0, -1.0, x > 126.0), 149.0, is_tiny);
  let shifted = select(exp2(power), bitcast<f32>(u32(power + 127.0) << 23u), power == floor(power));
  let inside = select(shifted * select(1.0, 2.0, x > 126.0), as_float(u32(shifted + 0.5)), is_tiny);
  return select(select(inside, infinity(), x >= 128.0), x, is_nan(x));
}

fn binary_log(x: f32) -> f32 {
  let bits = bitcast<u32>(x);
  let is_tiny = bits < 0x800000u;
  let normal = bitcast<u32>(select(x, f32(bits), is_tiny));
  let power = select(log2(bitcast<f32>(normal)), f32(normal >> 23u) - 127.0, (normal << 9u) == 0u);
  let inside = power - select(0.0, 149.0, is_tiny);
  return select(select(select(x, inside, is_finite(x)), nan(), bits > 0x80000000u), -infinity(), (bits << 1u) == 0u);
}

fn exp(x: f32) -> f32 { return power_of_two(x * 1.44269504); }

fn expm1(x: f32) -> f32 {
  let series = x + x * x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720 +
               x * (1.0 / 5040 + x * (1.0 / 40320)))))));
  return select(exp(x) - 1.0, series, abs(x) < 0.5);
}

// log(1 + x), as 2 atanh(x / (2 + x)), for x within 0.4 of 0.
fn log_near_one(x: f32) -> f32 {
  let s = x / (2.0 + x);
  let t = s * s;
  return s * (2.0 + t * (2.0 / 3 + t * (2.0 / 5 + t * (2.0 / 7 + t * (2.0 / 9 + t * (2.0 / 11))))));
}

fn log(x: f32) -> f32 { return select(binary_log(x) * 0.69314718, log_near_one(x - 1.0), abs(x - 1.0) < 0.4); }
fn log1p(x: f32) -> f32 { return select(binary_log(1.0 + x) * 0.69314718, log_near_one(x), abs(x) < 0.4); }

fn pow(base: f32, exponent: f32) -> f32 {
  if exponent == 0.0 || base == 1.0 || (base == -1.0 && is_inf(exponent)) { return 1.0; }
  let is_whole = exponent == round(exponent);
  if is_whole && abs(exponent) <= 16.0 && (exponent > 0.0 || abs(binary_log(abs(base))) < 7.0) {
    var result = 1.0;
    for (var turn = 0; turn < i32(abs(exponent)); turn++) { result *= base; }
    return select(result, ratio(1.0, result), exponent < 0.0);
  }
  if base < 0.0 && is_finite(base) && !is_whole { return nan(); }
  let size = select(exp(exponent * log(abs(base))), power_of_two(exponent * binary_log(abs(base))), abs(abs(base) - 1.0) >= 0.4);
  return select(size, copysign(size, base), is_whole && exponent * 0.5 != round(exponent * 0.5));
}

// Exact: long division of the significands.
fn fmod(a: f32, b: f32) -> f32 {
  if !is_finite(a) || is_nan(b) || b == 0.0 { return nan(); }
  if abs(a) < abs(b) { return a; }
  let bits = bitcast<vec2<u32>>(abs(vec2(a, b)));
  let exponents = max(bits >> vec2(23u), vec2(1u));
  let significands = bits - ((exponents - 1u) << vec2(23u));
  var rest = significands.x % significands.y;
  for (var left = exponents.x - exponents.y; left > 0u; left -= min(left, 8u)) {
    rest = (rest << min(left, 8u)) % significands.y;
  }
  return copysign(f32(rest) * as_float(104u << 23u) * as_float(exponents.y << 23u), a);
}

fn tanh(x: f32) -> f32 {
  let t = expm1(-2.0 * abs(x));
  return copysign(t / (t + 2.0), x);
}

fn half_exp(x: f32) -> f32 { return exp(0.5 * x) * (0.5 * exp(0.5 * x)); }
fn cosh(x: f32) -> f32 { return half_exp(x) + half_exp(-x); }

fn sinh(x: f32) -> f32 {
  let t = expm1(abs(x));
  return copysign(select(0.5 * (t + t / (t + 1.0)), half_exp(abs(x)), abs(x) > 20.0), x);
}

fn asinh(x: f32) -> f32 {
  let a = abs(x);
  return copysign(select(log1p(a + a * a / (1.0 + sqrt(1.0 + a * a))), log(a) + 0.69314718, a > 1e6), x);
}

fn acosh(x: f32) -> f32 {
  let t = x - 1.0;
  return select(select(log1p(t + sqrt(t * (t + 2.0))), log(x) + 0.69314718, x > 1e6), nan(), (x < 1.0));
}

fn atanh(x: f32) -> f32 { return 0.5 * (log1p(x) - log1p(-x)); }

// The angle of (x, y), neither of which is negative.
fn angle(y: f32, x: f32) -> f32 {
  let slope = select(y / x, x / y, y > x);
  let is_steep = slope > 0.41421356;
  let s = select(slope, (slope - 1.0) / (slope + 1.0), is_steep);
  let t = s * s;
  let near = select(0.0, 0.78539816, is_steep) + s * (1.0 - t * (1.0 / 3 - t * (1.0 / 5 - t * (1.0 / 7 - t * (1.0 / 9 -
             t * (1.0 / 11 - t * (1.0 / 13 - t * (1.0 / 15 - t * (1.0 / 17)))))))));
  return select(near, 1.57079633 - near, y > x);
}

fn atan(x: f32) -> f32 { return copysign(angle(abs(x), 1.0), x); }
fn asin(x: f32) -> f32 { return select(nan(), copysign(angle(abs(x), sqrt((1.0 - x) * (1.0 + x))), x), abs(x) <= 1.0); }
fn acos(x: f32) -> f32 { return select(nan(), 2.0 * angle(sqrt(1.0 - x), sqrt(1.0 + x)), abs(x) <= 1.0); }

// The sine and cosine. Quarter turns are taken off in fixed point, by as many bits of 2 / pi as the exponent calls for.
fn circle(x: f32) -> vec2<f32> {
  if !is_finite(x) { return vec2(nan()); }
  var rest = abs(x);
  var quarter = 0u;
  if rest > 0.78539816 {
    var digits = array(0u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u, 0x3C439041u);
    let bits = bitcast<u32>(rest);
    let first = (bits >> 23u) - 120u;
    let word = first / 32u;
    let shift = Whole(first % 32u, 0u);
    let window = Whole(shifted_left(Whole(digits[word + 2u], digits[word + 1u]), shift).y,
                       shifted_left(Whole(digits[word + 1u], digits[word]), shift).y);
    let turns = times(Whole((bits & 0x7FFFFFu) | 0x800000u, 0u), window);
    quarter = (turns.y + 0x20000000u) >> 30u;
    rest = (f32(bitcast<i32>(turns.y - (quarter << 30u))) + f32(turns.x) * 0x1p-32) * (0x1p-30 * 1.57079633);
  }
  let t = rest * rest;
  var point = vec2(rest - rest * t * (1.0 / 6 - t * (1.0 / 120 - t * (1.0 / 5040 - t * (1.0 / 362880)))),
                   1.0 - t * (1.0 / 2 - t * (1.0 / 24 - t * (1.0 / 720 - t * (1.0 / 40320 - t * (1.0 / 3628800))))));
  if (quarter & 1u) != 0u { point = vec2(point.y, -point.x); }
  if (quarter & 2u) != 0u { point = -point; }
  return vec2(point.x * copysign(1.0, x), point.y);
}

fn sin(x: f32) -> f32 { return circle(x).x; }
fn cos(x: f32) -> f32 { return circle(x).y; }
fn tan(x: f32) -> f32 {
  let point = circle(x);
  return point.x / point.y;
}
