#pragma once

// Interval arithmetic, and the range rules that operator sets share.

#include "onnxray/range_context.h"
#include "onnxray/registry.h"

namespace onnxray::ops {

inline ValueRange exactly(double number) { return {number, number}; }
inline ValueRange up_to(double magnitude) { return {-magnitude, magnitude}; }
inline ValueRange with_zero(const ValueRange& x) { return hull(x, exactly(0)); }

// 0 times infinity counts as 0, since rules leave NaN aside.
ONNXRAY_API ValueRange operator-(const ValueRange& x);
ONNXRAY_API ValueRange operator+(const ValueRange& a, const ValueRange& b);
ONNXRAY_API ValueRange operator-(const ValueRange& a, const ValueRange& b);
ONNXRAY_API ValueRange operator*(const ValueRange& a, const ValueRange& b);
ONNXRAY_API ValueRange operator/(const ValueRange& a, const ValueRange& b);
ONNXRAY_API ValueRange absolute(const ValueRange& x);
ONNXRAY_API ValueRange square(const ValueRange& x);
ONNXRAY_API ValueRange root(const ValueRange& x);
ONNXRAY_API ValueRange lesser_of(const ValueRange& a, const ValueRange& b);
ONNXRAY_API ValueRange greater_of(const ValueRange& a, const ValueRange& b);

/// Gives `rule` to the current plugin's definitions of these operators.
ONNXRAY_API void bound_by(Registry& registry, std::string_view domain, std::initializer_list<std::string_view> names,
                          const RangeRule& rule);

/// What the size of an input on one axis can be. A negative axis counts from the end.
ONNXRAY_API ValueRange axis_size(const RangeContext& node, size_t input, int64_t axis);
/// What the product of its sizes from `axis` on can be.
ONNXRAY_API ValueRange sizes_from(const RangeContext& node, size_t input, int64_t axis);
/// The input's `line_sum`, if output 0 has lines of the same length.
ONNXRAY_API double carried_line_sum(const RangeContext& node, size_t input);

/// Sums of products of an element of `x` and one of the input `weights`: all of the latter's elements that share an
/// index on `kept_axis` take part once, or `count` elements where they are not constant.
ONNXRAY_API ValueRange weighted_sum(const RangeContext& node, const ValueRange& x, size_t weights, int64_t kept_axis,
                                    const ValueRange& count);
/// The matrix product of inputs 0 and 1, whose last two axes may be swapped.
ONNXRAY_API ValueRange product_range(const RangeContext& node, bool transposed_a, bool transposed_b);
/// Conv of inputs 0 and 1, plus input 2.
ONNXRAY_API ValueRange convolution_range(const RangeContext& node);
/// `count` elements of `x`, less their mean if `centered`, over the root of their mean square plus `epsilon`.
ONNXRAY_API ValueRange normalized_range(const ValueRange& x, const ValueRange& count, double epsilon, bool centered);
/// LayerNormalization or its relatives, by the attributes `axis` and `epsilon`.
ONNXRAY_API void bound_layer_normalization(RangeContext& node, bool centered);
/// Just below the least values of Gelu, with its approximation by tanh, and of Swish.
inline constexpr double gelu_floor = -0.1701;
inline constexpr double swish_floor = -0.2785;
/// `x` times a factor that rises from 0 to 1, as in Gelu; `lowest` is the function's least value.
ONNXRAY_API ValueRange gated_range(const ValueRange& x, double lowest);

}  // namespace onnxray::ops
