#pragma once

// Fusions for backends. They work in all graphs, on computations in float. A backend that asks for one
// needs a kernel for its operator, as these have no reference kernels. Inputs in brackets may be omitted, and those
// with a star are constants that are not empty. `activation` is read by `ops::FusedActivation::of`.
//
//   Conv(X, W*, [scale*], [shift*], [residual])     activation(conv(X, W) * scale + shift + residual)
//     Of 1 or 2 spatial axes, with Conv's attributes. The scale and shift have an element for each filter, and the
//     residual has the result's shape. With `channels_last`, X, the residual and the result are laid out so.
//   ConvTranspose(X, W*, [bias*])                   activation(that of ONNX), with `channels_last`
//   QLinearConv                                     as in ONNX, with constant weights, and `channels_last`
//   Pool(X)                                         of channels-last images, with AveragePool's attributes
//     It takes the `largest` or else the average, of the whole image if it has no kernel_shape.
//   Linear(X, W*, [bias*], [residual])              activation(X @ W + bias + residual)
//     W is [K, N], or [N, K] if `transposed`. X has any rank from 1 on.
//   IntegerLinear(X, W*, [bias*], [residual], [x_zero], [w_zero*], x_scale, w_scale*)
//     The same of (X - x_zero) * x_scale and (W - w_zero) * w_scale, of 8 bits. W's parameters may be per column.
//   IntegerConv(X, W*, [bias*], [residual], [x_zero], [w_zero*], [x_scale], [w_scale*], [offsets])
//     The same for ConvInteger, whose sums get an offset for each filter. Without scales, the sums are the result.
//   ScaleShift(X, scale*, shift*)                   activation(X * scale + shift), with vectors along `axis`
//   Attention(Q, K, V, [mask])                      softmax(Q @ transpose(K) * scale + mask) @ V
//     Q, K, V and the result are [batch, heads, length, size], but stored as [batch, length, heads, size] where their
//     entry in `heads_second` is 0. K and V may have fewer heads. The mask broadcasts to [batch, heads, queries, keys].
//     With `zero_nan`, weights that are NaN become 0.
//   Elementwise(inputs...)                          a chain of element-wise nodes, whose result has the type `to`
//     The inputs broadcast. What it computes stands in `code`, `parameters` or `formulas`, in the backend's own terms.
//   Piecewise(inputs...)                            the same where the last bits of the inputs matter
//   Transpose(X)                                    as in ONNX, for a model in which that one has another meaning

#include "onnxray/backend.h"
#include "onnxray/pattern.h"

namespace onnxray::fusion {

inline constexpr std::string_view domain = "onnxray.fused";

/// A fused operator, whose domain the model then imports.
ONNXRAY_API OpName fused_operator(Model& model, std::string_view op_type);
/// Defines the operators above, unless another backend has.
ONNXRAY_API void define_operators(Registry& registry);
/// Refuses each node of the user's model that is in this domain, as kernels rely on what the fusions have checked, and
/// may compile an attribute as code. Returns whether there was one.
[[nodiscard]] ONNXRAY_API bool refuse_fused_nodes(BackendContext& context);

/// A rewrite to run before the fusions: nodes on float16 and bfloat16 compute in float, and round to the narrow type
/// only where a discontinuity would see it. Large weights stay narrow, behind a Cast.
ONNXRAY_API void widen_narrow_floats(RewriteContext& context);

// The fusions, best in this order. Call them from a rewrite that `runs_last`, and name that in `rewrite_for_backend`.
// They share one guard, for `Discontinuities::BeforeLayers`, and round otherwise than the nodes only where that allows
// it.

using rewrites::RoundingGuard;

/// x * Sigmoid(x) into ONNX Runtime's QuickGelu, which the others take as an activation.
ONNXRAY_API void fuse_swish(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_attention(RewriteContext& context, const RoundingGuard& rounding);
/// DequantizeLinear, Conv or MatMul, and QuantizeLinear into QLinearConv or QLinearMatMul. That is done to trained
/// layers, whose sums of floats near a tie depend on the order anyway, and to what feeds them.
ONNXRAY_API void fuse_quantization_pairs(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_conv(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_transposed_conv(RewriteContext& context, const RoundingGuard& rounding);
/// What `fuse_conv` leaves out as its weights are dequantized. It gives `Conv` with `in_order` and no scale: a kernel
/// should then sum as the reference does, since the result is rounded next.
ONNXRAY_API void fuse_dequantized_conv(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_quantized_conv(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_linear(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_integer_linear(RewriteContext& context, const RoundingGuard& rounding);
ONNXRAY_API void fuse_integer_conv(RewriteContext& context, const RoundingGuard& rounding);
/// BatchNormalization, with the constant factors, terms and activation behind it.
ONNXRAY_API void fuse_scale_shift(RewriteContext& context, const RoundingGuard& rounding);

/// Element-wise nodes, in their order, of which only the last is read from outside.
struct ElementChain {
  struct Link {
    const Node* node;
    /// For each of its inputs, which operand that is. The chain's inputs come first, and then each link's result.
    Sizes operands = {};
  };
  size_t inputs;
  std::vector<Link> links = {};
};
struct ChainRules {
  /// Is asked about standard operators with one output, whose inputs have known ranks and broadcast as in numpy.
  std::function<bool(const NodeContext&)> takes;
  /// The attributes of the Elementwise node.
  std::function<std::vector<Attribute>(const ElementChain&)> describe;
  size_t most_inputs;
};
ONNXRAY_API void fuse_chains(RewriteContext& context, const RoundingGuard& rounding, const ChainRules& rules);

/// Converts every fused convolution and every pooling of floats, and then the nodes behind them that can do with any
/// layout. Transposes stand at the borders, and values in the other layout have new names.
ONNXRAY_API void make_channels_last(RewriteContext& context);

/// Inlines functions, folds constants, fuses normalizations and Gelu, and then runs the backend's own rewrites. The
/// options are those of the last.
ONNXRAY_API void rewrite_for_backend(const Registry& registry, Model& model, const AnalysisSettings& settings,
                                     const std::vector<std::string>& own, Options own_options = {});

using rewrites::is_redefined;
using rewrites::is_standard;

}  // namespace onnxray::fusion
