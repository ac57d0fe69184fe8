// Bounds on the outputs of the operators that ONNX Runtime's optimizers and LLM exports write most.

#include "onnxray/opkit/ranges.h"

#include <cmath>

#include "families.h"

namespace onnxray::ops::microsoft {
namespace {

void bound_quick_gelu(RangeContext& node) {
  const double alpha = node.attribute<float>("alpha");
  node.set_output(0, alpha > 0 ? gated_range(node.input(0), swish_floor / alpha) : with_zero(node.input(0)));
}

void bound_skip_normalization(RangeContext& node, bool centered) {
  const ValueRange sum = node.input(0) + node.input(1) + node.input(centered ? 4 : 3);
  const ValueRange normalized =
      normalized_range(sum, axis_size(node, 0, -1), node.attribute<float>("epsilon"), centered);
  node.set_output(0, normalized * node.input(2) + (centered ? node.input(3) : exactly(0)));
  node.set_output(3, sum);
}

void bound_embedding(RangeContext& node) {
  const ValueRange sum = node.input(2) + node.input(3) + with_zero(node.input(4));
  node.set_output(
      0, normalized_range(sum, axis_size(node, 2, -1), node.attribute<float>("epsilon"), true) * node.input(5) +
             node.input(6));
  node.set_output(2, sum);
}

void set_activated(RangeContext& node, const ValueRange& x) {
  const auto activation = node.attribute<std::string>("activation", "");
  if (activation.empty()) node.set_output(0, x);
  if (activation == "Relu") node.set_output(0, greater_of(x, exactly(0)));
  if (activation == "Sigmoid" || activation == "HardSigmoid") node.set_output(0, {0, 1});
  if (activation == "Tanh") node.set_output(0, up_to(1));
}

ValueRange scaled_product(const RangeContext& node) {
  return product_range(node, node.flag("transA"), node.flag("transB")) * exactly(node.attribute<float>("alpha"));
}

void bound_fused_matmul(RangeContext& node) {
  const auto is_vector = [&](size_t input) {
    return !node.input_type(input).shape || node.input_type(input).shape->size() < 2;
  };
  const bool moves_batch =
      node.attribute<int64_t>("transBatchA", 0) != 0 || node.attribute<int64_t>("transBatchB", 0) != 0;
  if (!moves_batch && !is_vector(0) && !is_vector(1)) node.set_output(0, scaled_product(node));
}

void bound_matmul_nbits(RangeContext& node) {
  const double levels = std::exp2(static_cast<double>(node.attribute<int64_t>("bits"))) - 1;
  const bool real_zeros = is_floating(node.input_type(3).element_type);
  const ValueRange steps = real_zeros ? ValueRange{0, levels} - node.input(3) : up_to(levels);
  node.set_output(0, with_zero(axis_size(node, 0, -1) * (node.input(0) * steps * node.input(2))) + node.input(5));
}

void bound_integer_product(RangeContext& node) {
  const ValueRange a = (node.input(0) - node.input(4)) * node.input(2);
  const ValueRange b = (node.input(1) - node.input(5)) * node.input(3);
  node.set_output(0, axis_size(node, 0, -1) * (a * b) + node.input(6));
}

// Quantizing moves each element by at most one step.
void bound_dynamic_product(RangeContext& node) {
  const ValueRange given = with_zero(node.input(0));
  const ValueRange a = given + up_to((given.high - given.low) / 255);
  const ValueRange b = (node.input(1) - node.input(3)) * node.input(2);
  node.set_output(0, axis_size(node, 0, -1) * (a * b) + node.input(4));
}

// Attention averages its values, which may be packed with the keys or the queries.
void bound_multi_head_attention(RangeContext& node) {
  const ValueRange given = hull(hull(node.input(0), node.input(1)), node.input(2));
  const ValueRange values = hull((node.has_input(2) ? node.input(2) : given) + with_zero(node.input(3)), node.input(7));
  node.set_output(0, with_zero(values));
  node.set_output(1, with_zero(hull(given + with_zero(node.input(3)), node.input(6))));
  node.set_output(2, with_zero(values));
}

void bound_group_query_attention(RangeContext& node) {
  if (node.input_type(4).element_type != node.input_type(0).element_type && node.has_input(4)) return;
  const ValueRange values = with_zero(hull(node.input(node.has_input(2) ? 2 : 0), node.input(4)));
  for (const size_t output : {0, 2}) node.set_output(output, values);
}

void bound_packed_attention(RangeContext& node) {
  const ValueRange projected = weighted_sum(node, node.input(0), 1, 1, axis_size(node, 0, -1)) + node.input(2);
  node.set_output(0, with_zero(hull(projected, node.input(4))));
}

void bound_rotation(RangeContext& node) {
  const ValueRange x = up_to(node.input(0).magnitude());
  node.set_output(0, hull(x, x * node.input(2) + x * node.input(3)));
}

}  // namespace

void register_ranges(Registry& registry) {
  const auto bound = [&](std::initializer_list<std::string_view> names, const RangeRule& rule) {
    bound_by(registry, domain, names, rule);
  };
  bound({"BiasGelu", "FastGelu", "Gelu"},
        [](RangeContext& node) { node.set_output(0, gated_range(node.input(0) + node.input(1), gelu_floor)); });
  bound({"QuickGelu"}, bound_quick_gelu);
  bound({"BiasAdd"}, [](RangeContext& node) { node.set_output(0, node.input(0) + node.input(1) + node.input(2)); });
  bound({"BiasSoftmax"}, [](RangeContext& node) { node.set_output(0, {0, 1}); });
  bound({"SkipLayerNormalization"}, [](RangeContext& node) { bound_skip_normalization(node, true); });
  bound({"SkipSimplifiedLayerNormalization"}, [](RangeContext& node) { bound_skip_normalization(node, false); });
  bound({"EmbedLayerNormalization"}, bound_embedding);
  bound({"FusedConv"}, [](RangeContext& node) { set_activated(node, convolution_range(node) + node.input(3)); });
  bound({"FusedGemm"}, [](RangeContext& node) {
    set_activated(node, scaled_product(node) + node.input(2) * exactly(node.attribute<float>("beta")));
  });
  bound({"FusedMatMul", "TransposeMatMul"}, bound_fused_matmul);
  bound({"MatMulIntegerToFloat"}, bound_integer_product);
  bound({"DynamicQuantizeMatMul"}, bound_dynamic_product);
  bound({"MatMulNBits"}, bound_matmul_nbits);
  bound({"MultiHeadAttention"}, bound_multi_head_attention);
  bound({"GroupQueryAttention"}, bound_group_query_attention);
  bound({"Attention"}, bound_packed_attention);
  bound({"RotaryEmbedding"}, bound_rotation);
  bound_by(registry, "", {"SimplifiedLayerNormalization"},
           [](RangeContext& node) { bound_layer_normalization(node, false); });
}

}  // namespace onnxray::ops::microsoft
