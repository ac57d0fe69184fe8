#pragma once

// Element-wise operators as expressions that hold in OpenCL C and in WGSL alike. `$0`, `$1`, ... stand for the
// operands, and `$V(x)` makes a real number of the kind that the kernel computes in. A backend defines these words:
//
//   on reals      + - * / and comparisons; C's fabs, sqrt, exp, expm1, log, log1p, pow, fmod, floor, ceil, rint,
//                 copysign, and the trigonometric and hyperbolic functions; is_nan, is_inf, as_float(bits),
//                 choose(condition, yes, no), and `formula_functions`
//                 ratio(a, b) and square_root(x) round to the nearest, which a device's `/` and sqrt need not do
//   on bools      && || ! == !=
//   on integers   & | ^ ~; plus, minus, times, magnitude, larger, smaller, whole_power, is_less, is_equal,
//                 choose_whole, shifted_left and shifted_right, which wrap at 64 bits
//                 divided, for a divisor above 0
//                 quotient and whole_remainder, which end the run with `zero_divisor` for a divisor of 0
//   between       whole(literal), real(integer)
//                 truncated(real), which saturates at the limits of int64 and uint64
//                 saturated(real), which does so at those of int64
//
// Storing a result wraps or rounds it to its tensor's type.

#include "onnxray/opkit/fused.h"

namespace onnxray::gpu {

inline constexpr std::string_view zero_divisor = "an integer divisor must not be 0";

/// How a language defines a function of reals. `$0` stands for a name, and `$1` for what follows it.
struct FunctionSyntax {
  std::string_view head;       ///< `fn $0($1) -> f32`
  std::string_view parameter;  ///< `$0: f32`
  std::string_view constant;   ///< `let $0 = $1;`
  std::string_view real;       ///< what `$V` stands for
};

/// The definitions of sigmoid, gelu and the other functions that need no backend's own, on one line.
ONNXRAY_API std::string formula_functions(const FunctionSyntax& syntax);

/// Of one real, `$0`.
ONNXRAY_API std::string formula_of(const ops::FusedActivation& activation);
/// An expression for exactly this number.
ONNXRAY_API std::string float_literal(float number);
/// `formula` with `operands[i]` for each `$i`, and `real` for `$V`.
ONNXRAY_API std::string with_operands(std::string_view formula, const std::vector<std::string>& operands,
                                      std::string_view real = "$V");
/// Whether one of the formulas may end the run with `zero_divisor`.
ONNXRAY_API bool divides_integers(const std::vector<std::string>& formulas);
/// Whether one of them has `$operand`.
ONNXRAY_API bool reads_operand(const std::vector<std::string>& formulas, size_t operand);

}  // namespace onnxray::gpu
