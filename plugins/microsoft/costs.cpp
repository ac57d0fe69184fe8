// What ONNX Runtime's operators cost. A fused one has the multiply-accumulates of the nodes that it stands for.

#include "costs.h"

#include <algorithm>

#include "families.h"
#include "onnxray/opkit/costs.h"
#include "onnxray/opkit/group_query.h"

namespace onnxray::ops::microsoft {
namespace costs {
namespace {

int64_t activation_ops(const CostContext& node) { return node.has_attribute("activation") ? 1 : 0; }
int64_t scaling_ops(const CostContext& node) { return node.attribute("alpha", 1.0F) != 1 ? 1 : 0; }

/// transBatchA moves the first axis behind the batch, and transA then swaps it with the last.
void count_fused_matmul(CostContext& node) {
  const bool sums_first = node.attribute<int64_t>("transBatchA", 0) != 0 && node.attribute<int64_t>("transA", 0) != 0;
  count_sums(node, sums_first ? node.input_size(0, 0) : left_columns(node), {}, scaling_ops(node));
}

/// Each weight is unpacked once.
void count_packed_product(CostContext& node) {
  const Dim weights = left_columns(node) * node.output_size(0, -1);
  count_sums(node, left_columns(node), {5});
  node.other_ops(weights * dequantize_ops);
  if (node.input_elements(1) != 0) node.packs(1, weights);
}

void count_packed_lookup(CostContext& node) {
  const int64_t packing = node.input(0).type.element_type == ElementType::UInt8
                              ? 8 / std::clamp<int64_t>(node.attribute<int64_t>("bits", 4), 1, 8)
                              : 1;
  const Dim numbers = node.input_elements(0) * packing;
  node.packs(0, numbers);
  node.other_ops(node.output_elements(0) * dequantize_ops);
  if (numbers == 0) return;
  const Dim table = node.input_bytes(0) + node.input_bytes(2) + node.input_bytes(3);
  node.bytes_moved(floor_div(table * node.output_elements(0), numbers) + node.input_bytes(1) + node.output_bytes(0));
}

/// `layers` are the inputs with the weights of all experts, of which a token meets `k`.
void count_experts(CostContext& node, std::initializer_list<size_t> layers, int64_t packing) {
  const Dim routes = node.input_size(1, 0) * node.attribute<int64_t>("k");
  for (const size_t layer : layers) {
    if (!node.has_input(layer)) continue;
    node.macs(routes * node.input_elements(layer, 1) * packing);
    node.packs(layer, node.input_elements(layer) * packing);
  }
  node.other_ops(node.input_elements(1) * softmax_ops + 2 * routes * node.input_size(0, -1));
}

void count_self_attention(CostContext& node, size_t past, size_t past_length) {
  const Dim tokens = node.input_size(0, 0) * node.input_size(0, 1);
  const bool shares_buffer = node.flag("past_present_share_buffer") && node.has_input(past_length);
  const Dim earlier = !node.has_input(past) ? 0 : shares_buffer ? node.integer(past_length) : node.input_size(past, 3);
  node.macs(tokens * node.input_elements(1));
  node.other_ops(tokens * node.input_elements(2));
  count_attention(node, tokens * floor_div(node.input_size(1, 1) - node.output_size(0, 2), 2),
                  tokens * node.attribute<int64_t>("num_heads"), node.input_size(0, 1) + earlier);
}

Dim query_rows(const CostContext& node) {
  return node.input_size(0, 0) * node.input_size(0, 1) * node.attribute<int64_t>("num_heads");
}

void count_multi_head_attention(CostContext& node, size_t past, size_t past_length) {
  const bool is_packed = !node.has_input(1);
  const Dim fresh = is_packed ? node.input_size(0, 1) : node.input_size(1, node.has_rank(1, 4) ? 2 : 1);
  const Dim earlier = !node.has_input(past)         ? 0
                      : node.has_input(past_length) ? node.integer(past_length)
                                                    : node.input_size(past, 2);
  count_attention(node, is_packed ? node.output_elements(0) : node.input_elements(0), query_rows(node),
                  fresh + earlier);
}

void count_attention_lstm(CostContext& node) {
  enum : size_t { query_weights = 8, key_weights, score_weights, memory, output_weights = 13 };
  const Dim rows = node.input_size(0, 0) * node.input_size(0, 1);
  const Dim places = node.input_size(memory, 1);
  count_recurrent(node, node.input_size(2, 2), 13);
  node.macs(node.input_size(memory, 0) * places * node.input_elements(key_weights));
  node.macs(rows * (node.input_elements(query_weights) + node.input_elements(output_weights)));
  node.macs(rows * places * (node.input_elements(score_weights) + node.input_size(2, 0) * node.input_size(memory, 2)));
  node.other_ops(rows * places * (2 * node.input_elements(score_weights) + node.input_size(2, 0) * softmax_ops));
}

void register_sums(Registry& registry) {
  const auto count = [&](std::initializer_list<std::string_view> names, const Costs::Value& rule) {
    count_by(registry, domain, names, rule);
  };
  count({"FusedMatMul", "TransposeMatMul"}, count_fused_matmul);
  count({"FusedGemm"},
        [](CostContext& node) { count_sums(node, left_columns(node), {2}, scaling_ops(node) + activation_ops(node)); });
  count({"GemmFastGelu"}, [](CostContext& node) { count_sums(node, left_columns(node), {2}, 1); });
  count({"QGemm"}, [](CostContext& node) { count_sums(node, left_columns(node), {6}, quantize_ops); });
  count({"CDist", "MatMulInteger16"}, [](CostContext& node) { count_sums(node, left_columns(node)); });
  count({"MatMulIntegerToFloat"}, [](CostContext& node) { count_sums(node, left_columns(node), {6}, 2); });
  count({"DynamicQuantizeMatMul"}, [](CostContext& node) {
    count_sums(node, left_columns(node), {4}, 2);
    per_input(quantize_ops + 2)(node);
  });
  count({"MatMulBnb4", "MatMulFpQ4", "MatMulNBits"}, count_packed_product);
  count({"MoE"}, [](CostContext& node) { count_experts(node, {2, 4, 6}, 1); });
  count({"QMoE"}, [](CostContext& node) {
    count_experts(node, {2, 5, 8}, 8 / std::clamp<int64_t>(node.attribute<int64_t>("expert_weight_bits"), 1, 8));
  });

  const auto convolution = [](CostContext& node) {
    count_sums(node, node.input_elements(1, 1), {2, 3}, activation_ops(node));
  };
  count({"FusedConv", "NhwcConv", "NhwcFusedConv"}, convolution);
  count_by(registry, nchwc_domain, {"Conv"}, convolution);
  count({"QLinearConv"}, [](CostContext& node) { count_sums(node, node.input_elements(3, 1), {8}, quantize_ops); });
  count({"ConvTransposeWithDynamicPads"}, [](CostContext& node) { count_transposed_convolution(node, 3); });
  count({"CausalConvWithState", "VarlenCausalConvWithState"},
        [](CostContext& node) { count_sums(node, node.input_elements(1, 1), {}, 1); });
  count({"DynamicQuantizeLSTM"}, [](CostContext& node) { count_recurrent(node, node.input_size(2, 1), 13); });
  count({"AttnLSTM"}, count_attention_lstm);
}

void register_attentions(Registry& registry) {
  const auto count = [&](std::string_view name, const Costs::Value& rule) { count_by(registry, domain, {name}, rule); };
  count("Attention", [](CostContext& node) { count_self_attention(node, 4, 6); });
  count("QAttention", [](CostContext& node) { count_self_attention(node, 8, Operator::many); });
  count("MultiHeadAttention", [](CostContext& node) { count_multi_head_attention(node, 6, 8); });
  count("DecoderMaskedMultiHeadAttention", [](CostContext& node) { count_multi_head_attention(node, 5, 7); });
  count("GroupQueryAttention", [](CostContext& node) {
    count_attention(node, node.output_elements(0), query_rows(node), node.integer(gqa_input::total_length));
  });
  // How much of the cache these two read is data.
  count("SparseAttention", [](CostContext& node) {
    count_attention(node, node.output_elements(0), query_rows(node), node.input_size(3, 2));
    node.at_most();
  });
  count("PagedAttention", [](CostContext& node) {
    count_attention(node, node.input_elements(0), node.input_size(0, 0) * node.attribute<int64_t>("num_heads"),
                    node.input_size(7, 1) * node.input_size(3, 1));
    node.at_most();
  });
  count("LinearAttention", [](CostContext& node) {
    count_linear_attention(node, floor_div(node.input_size(0, 2), node.attribute<int64_t>("q_num_heads")),
                           node.input_elements(2));
  });
  count("GatedDeltaNet", [](CostContext& node) {
    count_linear_attention(node, node.has_input(1) ? node.input_size(0, -1) : node.output_size(1, -1),
                           node.output_elements(0));
  });
}

void register_elements(Registry& registry) {
  const auto count = [&](std::initializer_list<std::string_view> names, const Costs::Value& rule) {
    count_by(registry, domain, names, rule);
  };
  constexpr int64_t requantize_ops = dequantize_ops + quantize_ops;
  count({"ExpandDims", "QLinearConcat", "SampleOp", "Tokenizer", "UnfoldTensor"}, per_output(0));
  count({"Gelu", "QuickGelu", "MurmurHash3", "NGramRepeatBlock"}, per_output(1));
  count({"BiasAdd", "BiasGelu", "GatedAdd", "ScaledSiLU"}, per_output(2));
  count({"FastGelu"}, [](CostContext& node) { per_output(node.has_input(1) ? 2 : 1)(node); });
  count({"MRotaryEmbedding", "RotaryEmbedding"}, per_output(3));
  count({"BiasSplitGelu"}, per_output(4));
  count({"BiasSoftmax"}, per_output(1 + softmax_ops));
  count({"Unique"}, per_input(1));
  count({"GroupNorm"}, per_output(centered_norm_ops));
  count({"SkipGroupNorm", "SkipLayerNormalization"}, per_output(1 + centered_norm_ops));
  count({"SkipSimplifiedLayerNormalization"}, per_output(1 + rms_norm_ops));
  count({"BranchwiseRMSNorm"}, per_output(rms_norm_ops));
  count({"GatedRMSNorm"}, per_output(2 + rms_norm_ops));
  count_by(registry, "", {"Crop"}, count_selection);
  count_by(registry, "", {"ParametricSoftplus", "Scale", "ScaledTanh"}, per_output(1));
  count_by(registry, "", {"Affine", "ImageScaler"}, per_output(2));
  count_by(registry, "", {"SimplifiedLayerNormalization"}, per_output(rms_norm_ops));
  count({"EmbedLayerNormalization", "QEmbedLayerNormalization"}, [](CostContext& node) {
    const int64_t tables = node.has_input(1) ? 3 : 2;
    per_output(tables - 1 + centered_norm_ops)(node);
    const Dim rows = ceil_div(node.output_elements(0) * tables * bit_width(node.input(2).type.element_type), 8);
    node.bytes_moved(node.input_bytes(0) + node.input_bytes(1) + rows + node.output_bytes(0) + node.output_bytes(2));
  });
  count({"GatherBlockQuantized"}, count_packed_lookup);
  count({"Inverse"}, [](CostContext& node) { node.other_ops(2 * node.input_elements(0) * node.input_size(0, -1)); });
  count({"CropAndResize"}, per_output(8));
  count({"QuantizeLinear"}, per_output(quantize_ops));
  count({"DequantizeLinear"}, per_output(dequantize_ops));
  count({"QLinearLeakyRelu", "QLinearSigmoid", "QLinearWhere"}, per_output(1 + requantize_ops));
  count({"QLinearAdd", "QLinearMul"}, per_output(1 + dequantize_ops + requantize_ops));
  count({"QLinearSoftmax"}, per_output(softmax_ops + requantize_ops));
  count({"QLinearGlobalAveragePool", "QLinearReduceMean"}, per_input(1));
  count({"NhwcMaxPool", "QLinearAveragePool"}, count_pooling);
  count_by(registry, nchwc_domain, {"AveragePool", "MaxPool"}, count_pooling);
  count_by(registry, nchwc_domain, {"GlobalAveragePool", "GlobalMaxPool"}, per_input(1));
  count_by(registry, nchwc_domain, {"ReorderInput", "ReorderOutput"}, per_output(0));
  count_by(registry, nchwc_domain, {"Upsample"}, [](CostContext& node) {
    per_output(node.attribute<std::string>("mode", "nearest") == "nearest" ? 0 : 8)(node);
  });
}

}  // namespace
}  // namespace costs

void register_costs(Registry& registry) {
  costs::register_sums(registry);
  costs::register_attentions(registry);
  costs::register_elements(registry);
}

}  // namespace onnxray::ops::microsoft
