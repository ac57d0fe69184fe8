#pragma once

// The cost rules that operator sets share.

#include "onnxray/cost_context.h"
#include "onnxray/registry.h"

namespace onnxray::ops {

/// Operations for each element, where several rules spell out the same steps.
inline constexpr int64_t softmax_ops = 5;        ///< maximum, difference, exponential, sum, quotient
inline constexpr int64_t rms_norm_ops = 4;       ///< square, mean, quotient, scale
inline constexpr int64_t centered_norm_ops = 7;  ///< those, and mean, difference, bias
inline constexpr int64_t quantize_ops = 4;       ///< quotient, rounding, zero point, saturation
inline constexpr int64_t dequantize_ops = 2;     ///< zero point, scale

/// Gives `rule` to the current plugin's definitions of these operators.
ONNXRAY_API void count_by(Registry& registry, std::string_view domain, std::initializer_list<std::string_view> names,
                          const Costs::Value& rule);

/// So many operations for each element of output 0, or of input 0.
ONNXRAY_API Costs::Value per_output(int64_t operations);
ONNXRAY_API Costs::Value per_input(int64_t operations);
/// No arithmetic, and of input 0 it reads only what it gives.
ONNXRAY_API void count_selection(CostContext& node);

/// Each element of output 0 sums `length` products. Then it takes `operations`, and one for each of `terms` that the
/// node has as an input.
ONNXRAY_API void count_sums(CostContext& node, const Dim& length, std::initializer_list<size_t> terms = {},
                            int64_t operations = 0);
/// The summed length of input 0, whose last two axes the attribute transA may swap.
ONNXRAY_API Dim left_columns(const CostContext& node);
ONNXRAY_API void count_transposed_convolution(CostContext& node, size_t bias);
/// `rows` queries over all heads, of `query_elements` in all, each meet `keys` keys. Masked ones count.
ONNXRAY_API void count_attention(CostContext& node, const Dim& query_elements, const Dim& rows, const Dim& keys);
/// A layer whose inputs start as those of LSTM, and which takes `operations` for each element of each state.
ONNXRAY_API void count_recurrent(CostContext& node, const Dim& hidden, int64_t operations);
/// A state with `key_size` rows, that the attribute update_rule updates with `values` elements in all.
ONNXRAY_API void count_linear_attention(CostContext& node, const Dim& key_size, const Dim& values);
/// By the attribute kernel_shape.
ONNXRAY_API void count_pooling(CostContext& node);

}  // namespace onnxray::ops
