// What the operators of ai.onnx cost. Steps that are taken once for each row or channel are left out of `other_ops`.

#include "onnx/costs.h"

#include <bit>

#include "onnxray/opkit/costs.h"
#include "onnxray/opkit/equation.h"

namespace onnxray::ops {
namespace costs {
namespace {

void count_gemm(CostContext& node) {
  const bool scales_bias = node.has_input(2) && node.attribute("beta", 1.0F) != 1;
  count_sums(node, left_columns(node), {2}, (node.attribute("alpha", 1.0F) != 1 ? 1 : 0) + (scales_bias ? 1 : 0));
}

/// The operands are multiplied from left to right, and a letter is summed once no later one has it.
void count_einsum(CostContext& node) {
  for (size_t input = 0; input < node.input_count(); ++input) {
    if (!node.input(input).type.shape) return node.macs(Dim::unknown()), node.other_ops(Dim::unknown());
  }
  const Equation equation(node, [&](size_t input, const EinsumTerm&) { return node.input(input).type.shape->size(); });
  std::map<int, Dim> sizes;
  for (size_t input = 0; input < node.input_count(); ++input) {
    for (size_t axis = 0; axis < equation.inputs[input].size(); ++axis) {
      Dim& size = sizes.try_emplace(equation.inputs[input][axis], 1).first->second;
      size = node.shapes()
                 .facts(node.node().graph())
                 .simplify(broadcast(size, node.input_size(input, static_cast<int64_t>(axis))));
    }
    if (input == 0 && node.input_count() > 1) continue;
    Dim terms = 1;
    for (const auto& [label, size] : sizes) terms *= size;
    Labels needed = equation.output;
    for (size_t later = input + 1; later < node.input_count(); ++later)
      needed = joined(std::move(needed), equation.inputs[later]);
    const bool sums = std::erase_if(sizes, [&](const auto& size) { return !has_label(needed, size.first); }) > 0;
    if (sums && input > 0) node.macs(terms);
    if (sums != (input > 0)) node.other_ops(terms);
  }
}

/// Each sample weighs the corners of its cell.
Dim interpolation_ops(const Dim& axes) {
  constexpr int64_t most_axes = 16;
  return axes.is_integer() && Interval{0, most_axes}.contains(axes.integer()) ? Dim(int64_t{2} << axes.integer())
                                                                              : Dim::unknown();
}

void count_deformed_convolution(CostContext& node) {
  count_sums(node, node.input_elements(1, 1), {3});
  const std::optional<Shape>& weights = node.input(1).type.shape;
  const Dim samples =
      node.input_size(0, 0) * node.input_size(0, 1) * node.output_elements(0, 2) * node.input_elements(1, 2);
  node.other_ops(samples * interpolation_ops(weights ? std::ssize(*weights) - 2 : Dim::unknown()));
}

/// A product and a sum for each of the 2 or 4 neighbours along each of `axes`.
void count_samples(CostContext& node, int64_t axes) {
  const auto mode = node.attribute<std::string>("mode", "linear");
  if (mode != "nearest")
    node.other_ops(node.output_elements(0) * interpolation_ops(mode.ends_with("cubic") ? 2 * axes : axes));
}

void count_resize(CostContext& node) {
  if (node.attribute<std::string>("mode", "nearest") == "nearest") return;
  const std::optional<Shape>& shape = node.input(0).type.shape;
  if (!shape) return node.other_ops(Dim::unknown());
  int64_t axes = 0;
  for (int64_t axis = 0; axis < std::ssize(*shape); ++axis) axes += (*shape)[axis] == node.output_size(0, axis) ? 0 : 1;
  count_samples(node, axes);
}

void count_standard_attention(CostContext& node) {
  constexpr size_t past_key = 4;
  const Dim heads = node.has_rank(0, 3) ? node.attribute<int64_t>("q_num_heads") : node.input_size(0, 1);
  count_attention(node, node.input_elements(0), node.input_size(0, 0) * heads * node.input_size(0, -2),
                  node.input_size(1, -2) + (node.has_input(past_key) ? node.input_size(past_key, 2) : 0));
  for (const Graph* modifier : node.node().subgraphs()) node.runs({modifier, 1, 1});
}

/// The usual figure for a fast transform, 5 n log2(n).
Dim fourier_ops(const Dim& length) {
  if (!length.is_integer() || length.integer() < 1) return Dim::unknown();
  return 5 * length * static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(length.integer() - 1)));
}

void count_dft(CostContext& node) {
  const Dim axis = node.has_input(2) ? node.integer(2) : node.attribute<int64_t>("axis", node.opset() < 20 ? 1 : -2);
  if (!axis.is_integer()) return node.other_ops(Dim::unknown());
  const Dim bins = node.output_size(0, axis.integer());
  const Dim length = node.has_input(1) ? node.integer(1) : max(bins, node.input_size(0, axis.integer()));
  node.other_ops(floor_div(node.output_elements(0), bins * node.output_size(0, -1)) * fourier_ops(length));
}

void count_stft(CostContext& node) {
  const Dim frame = node.has_input(2)   ? node.input_size(2, 0)
                    : node.has_input(3) ? node.integer(3)
                                        : node.input_size(0, 1);
  node.other_ops(node.output_size(0, 0) * node.output_size(0, 1) * (fourier_ops(frame) + node.input_elements(2)));
}

/// Each pair of boxes may be compared, for each class.
void count_suppression(CostContext& node) {
  node.other_ops(node.input_elements(1) * node.input_size(1, -1));
  node.at_most();
}

/// Without a sampling_ratio, the size of each region decides.
void count_regions(CostContext& node) {
  const auto ratio = node.attribute<int64_t>("sampling_ratio", 0);
  node.other_ops(node.output_elements(0) * interpolation_ops(2) * (ratio > 0 ? Dim(ratio) * ratio : Dim::unknown()));
}

void register_products(Registry& registry) {
  const auto count = [&](std::initializer_list<std::string_view> names, const Costs::Value& rule) {
    count_by(registry, "", names, rule);
  };
  count({"MatMul", "MatMulInteger"}, [](CostContext& node) { count_sums(node, left_columns(node)); });
  count({"QLinearMatMul"}, [](CostContext& node) { count_sums(node, left_columns(node), {}, quantize_ops); });
  count({"Gemm"}, count_gemm);
  count({"GroupedMatMul"}, [](CostContext& node) { count_sums(node, left_columns(node), {3}); });
  count({"Einsum"}, count_einsum);
  count({"Conv", "CausalConvWithState"}, [](CostContext& node) { count_sums(node, node.input_elements(1, 1), {2}); });
  count({"ConvInteger"}, [](CostContext& node) { count_sums(node, node.input_elements(1, 1)); });
  count({"QLinearConv"}, [](CostContext& node) { count_sums(node, node.input_elements(3, 1), {8}, quantize_ops); });
  count({"ConvTranspose"}, [](CostContext& node) { count_transposed_convolution(node, 2); });
  count({"DeformConv"}, count_deformed_convolution);
  count({"AffineGrid"}, [](CostContext& node) { count_sums(node, node.input_size(0, -1)); });
  // A bias and an activation for each gate, and what joins the gates.
  count({"RNN"}, [](CostContext& node) { count_recurrent(node, node.input_size(2, 2), 2); });
  count({"GRU"}, [](CostContext& node) { count_recurrent(node, node.input_size(2, 2), 11); });
  count({"LSTM"}, [](CostContext& node) { count_recurrent(node, node.input_size(2, 2), 13); });
  count({"Attention"}, count_standard_attention);
  count_by(registry, "ai.onnx.preview", {"FlexAttention"}, count_standard_attention);
  count({"LinearAttention"}, [](CostContext& node) {
    count_linear_attention(node, floor_div(node.input_size(0, 2), node.attribute<int64_t>("q_num_heads")),
                           node.input_elements(2));
  });
}

void register_arithmetic(Registry& registry) {
  const auto count = [&](std::initializer_list<std::string_view> names, const Costs::Value& rule) {
    count_by(registry, "", names, rule);
  };
  count({"Abs", "Acos", "Acosh", "Add", "And", "Asin", "Asinh", "Atan", "Atanh", "BitShift", "BitwiseAnd"},
        per_output(1));
  count({"BitwiseNot", "BitwiseOr", "BitwiseXor", "Cast", "CastLike", "Ceil", "Celu", "Clip", "Cos"}, per_output(1));
  count({"Cosh", "CumProd", "CumSum", "Div", "Elu", "Equal", "Erf", "Exp", "Expm1", "Floor", "Gelu"}, per_output(1));
  count({"Greater", "GreaterOrEqual", "HardSigmoid", "HardSwish", "IsInf", "IsNaN", "LeakyRelu"}, per_output(1));
  count({"Less", "LessOrEqual", "Log", "Log1p", "Mish", "Mod", "Mul", "Neg", "Not", "Or", "PRelu"}, per_output(1));
  count({"Pow", "Reciprocal", "Relu", "Round", "Selu"}, per_output(1));
  count({"Shrink", "Sigmoid", "Sign", "Sin", "Sinh", "Softplus", "Softsign", "Sqrt", "Sub", "Swish"}, per_output(1));
  count({"Tan", "Tanh", "ThresholdedRelu", "Where", "Xor", "Hardmax", "Range", "MelWeightMatrix"}, per_output(1));
  count({"Bernoulli", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}, per_output(1));
  count({"BlackmanWindow", "HammingWindow", "HannWindow", "NegativeLogLikelihoodLoss"}, per_output(1));
  count({"GeGLU", "SwiGLU", "BatchNormalization"}, per_output(2));
  count({"LogCumSumExp", "LpNormalization", "RotaryEmbedding"}, per_output(3));
  count({"Max", "Min", "Sum"}, [](CostContext& node) { per_output(std::ssize(node.node().inputs()) - 1)(node); });
  count({"Mean"}, [](CostContext& node) { per_output(std::ssize(node.node().inputs()))(node); });
  count({"Dropout"}, [](CostContext& node) { per_output(node.definition().is_view(node.node()) ? 0 : 2)(node); });

  count({"ArgMax", "ArgMin", "GlobalAveragePool", "GlobalMaxPool", "ReduceLogSum", "ReduceMax"}, per_input(1));
  count({"ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "Col2Im", "NonZero", "TopK", "Unique"}, per_input(1));
  count({"GlobalLpPool", "Multinomial", "ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceSumSquare"}, per_input(2));
  count({"LogSoftmax", "Softmax", "SoftmaxCrossEntropyLoss"}, per_input(softmax_ops));
  count({"RMSNormalization"}, per_input(rms_norm_ops));
  count({"GroupNormalization", "InstanceNormalization", "LayerNormalization"}, per_input(centered_norm_ops));
  count({"MeanVarianceNormalization"}, per_input(centered_norm_ops - 2));
  count({"LRN"}, [](CostContext& node) {
    node.other_ops(node.output_elements(0) * (Dim(node.attribute<int64_t>("size")) + 5));
  });
  count({"QuantizeLinear"}, per_output(quantize_ops));
  count({"DynamicQuantizeLinear"}, per_input(quantize_ops + 2));
  count({"DequantizeLinear", "DequantizePacked"}, per_output(dequantize_ops));
  count({"AveragePool", "LpPool", "MaxPool"}, count_pooling);
  count({"Resize", "Upsample"}, count_resize);
  for (const char* domain : {"", "com.microsoft"}) {
    count_by(registry, domain, {"GridSample"},
             [](CostContext& node) { count_samples(node, node.has_rank(0, 5) ? 3 : 2); });
  }
  count_by(registry, "com.microsoft", {"Range"}, per_output(1));
  count({"RoiAlign"}, count_regions);
  count({"MaxRoiPool"}, [](CostContext& node) {
    node.other_ops(node.output_elements(0) * node.input_elements(0, 2));
    node.at_most();
  });
  count({"NonMaxSuppression"}, count_suppression);
  count({"DFT"}, count_dft);
  count({"STFT"}, count_stft);
  count({"Det"},
        [](CostContext& node) { node.other_ops(floor_div(2 * node.input_elements(0) * node.input_size(0, -1), 3)); });
  count({"Scatter", "ScatterElements", "ScatterND"}, [](CostContext& node) {
    if (node.attribute<std::string>("reduction", "none") != "none") node.other_ops(node.input_elements(2));
  });
}

void register_movement(Registry& registry) {
  const auto count = [&](std::initializer_list<std::string_view> names, const Costs::Value& rule) {
    count_by(registry, "", names, rule);
  };
  count({"CenterCropPad", "Concat", "ConstantOfShape", "DepthToSpace", "Expand", "EyeLike", "MaxUnpool"},
        per_output(0));
  count({"MemcpyFromHost", "MemcpyToHost", "OneHot", "Pack", "Pad", "ReverseSequence", "Shape"}, per_output(0));
  count({"Size", "SpaceToDepth", "Split", "TensorScatter", "Tile", "Transpose", "Trilu", "Unpack"}, per_output(0));
  count({"BitCast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}, per_output(0));
  count({"RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit", "TfIdfVectorizer"}, per_output(0));
  count({"Compress", "DynamicSlice", "Gather", "GatherElements", "GatherND", "Slice"}, count_selection);
  count_by(registry, "com.microsoft", {"Pad", "Trilu"}, per_output(0));
  count_by(registry, "com.microsoft", {"GatherND"}, count_selection);
  count({"ConcatFromSequence"}, [](CostContext& node) { node.bytes_moved(2 * node.output_bytes(0)); });
  count({"SplitToSequence"}, [](CostContext& node) { node.bytes_moved(2 * node.input_bytes(0)); });
  // These hand tensors on as they are.
  const auto moves_nothing = [](CostContext& node) { node.bytes_moved(0); };
  count({"Constant", "Optional", "OptionalGetElement", "OptionalHasElement", "SequenceAt"}, moves_nothing);
  count({"SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SequenceLength"}, moves_nothing);
}

}  // namespace
}  // namespace costs

void register_costs(Registry& registry) {
  costs::register_products(registry);
  costs::register_arithmetic(registry);
  costs::register_movement(registry);
}

}  // namespace onnxray::ops
