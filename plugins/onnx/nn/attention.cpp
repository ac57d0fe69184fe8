// Attention, FlexAttention and RotaryEmbedding.

#include "onnxray/opkit/attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "onnx/nn/parts.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/stream.h"

namespace onnxray::ops::nn {
namespace {

constexpr size_t mask_input = 3;
constexpr size_t past_key_input = 4;
constexpr size_t past_value_input = 5;
constexpr size_t lengths_input = 6;

/// An input as [batch, heads, length, head size]. One of rank 3 has as many heads as the attribute says.
Shape shape_by_heads(ShapeContext& node, size_t input, size_t rank, std::string_view heads_attribute) {
  if (rank != 3 && rank != 4) node.fail(fmt::format("the rank must be 3 or 4, not {}", rank));
  Shape shape = node.input(input).with_rank(rank).shape();
  if (rank == 4) return shape;
  const auto heads = node.attribute<int64_t>(heads_attribute);
  return {shape[0], heads, shape[1], head_size_of(node, shape[2], heads)};
}

Tensor by_heads(const KernelContext& node, size_t input, std::string_view heads_attribute) {
  const Tensor& tensor = node.input(input);
  return tensor.rank() == 4 ? tensor : split_heads(tensor, node.attribute<int64_t>(heads_attribute));
}

void store_by_heads(KernelContext& node, const Tensor& heads) {
  store(node, 0, (node.input(0).rank() == 4 ? heads : merge_heads(heads)).to_vector<double>());
}

void require_attention_operands(ShapeContext& node, const Shape& q, const Shape& k, const Shape& v) {
  node.require_equal(q[0], k[0], "the batches of Q and K");
  node.require_equal(q[3], k[3], "the head sizes of Q and K");
  node.require_equal(Shape{k[0], k[1], k[2]}, Shape{v[0], v[1], v[2]}, "the batch, heads and length of K and V");
  require_grouped_heads(node, q[1], k[1]);
}

std::optional<double> scale_of(const NodeContext& node) {
  if (!node.has_attribute("scale")) return {};
  return node.attribute<float>("scale");
}

void require_mask(ShapeContext& node, Shape scores) {
  if (!node.has_input(mask_input) || !node.input(mask_input).has_rank()) return;
  const Shape mask = node.input(mask_input).shape();
  if (node.opset() >= 24 && !mask.empty()) {
    node.require(le(mask.back(), scores[3]) || eq(mask.back(), 1), "attn_mask must not be longer than the keys");
    scores[3] = mask.back();
  }
  node.require_broadcastable(mask, scores, "attn_mask");
}

/// The stage of the scores that the fourth output shows.
enum class Stage : int64_t { Product, Capped, Masked, Weights };

void infer_attention(ShapeContext& node) {
  strict_flag(node, "is_causal", 0);
  static_cast<void>(KeyWindow(node));
  const bool has_past = node.has_input(past_key_input);
  if (has_past != node.has_input(past_value_input)) node.fail("past_key and past_value must be given together");
  const auto stage = static_cast<Stage>(node.attribute<int64_t>("qk_matmul_output_mode"));
  if (node.has_output(3) && (stage < Stage::Product || stage > Stage::Weights))
    node.fail("qk_matmul_output_mode must be from 0 to 3");
  node.require_same_type({0, 1, past_key_input});
  node.set_type(2, node.require_same_type({2, past_value_input}));

  const size_t rank = node.input(node.input(0).has_rank() ? 0 : node.input(1).has_rank() ? 1 : 2).rank();
  const Shape q = shape_by_heads(node, 0, rank, "q_num_heads");
  Shape k = shape_by_heads(node, 1, rank, "kv_num_heads");
  Shape v = shape_by_heads(node, 2, rank, "kv_num_heads");
  require_attention_operands(node, q, k, v);
  if (has_past) {
    const Dim past = node.input(past_key_input).with_rank(4)[2];
    require_shape(node, past_key_input, {k[0], k[1], past, k[3]}, "past_key's shape and that of K's heads");
    require_shape(node, past_value_input, {v[0], v[1], past, v[3]}, "past_value's shape and that of V's heads");
    v[2] = k[2] = past + k[2];
  }
  const Shape scores = {q[0], q[1], q[2], k[2]};
  require_mask(node, scores);
  require_shape(node, lengths_input, {q[0]}, "the length of nonpad_kv_seqlen and the batch");
  node.set_shape(0, rank == 4 ? Shape{q[0], q[1], q[2], v[3]} : Shape{q[0], q[2], q[1] * v[3]});
  node.set_shape(1, k);
  node.set_shape(2, v);
  node.set_shape(3, scores);
  limit_work(node, {scores, {max(q[3], v[3])}});
}

/// Adds the mask to the scores, and returns the number of keys that it covers.
int64_t apply_mask(const KernelContext& node, AttentionScores& scores) {
  const int64_t keys = scores.tensor().shape()[3];
  if (!node.has_input(mask_input)) return keys;
  const Tensor& mask = node.input(mask_input);
  if (node.opset() < 24 || mask.rank() == 0 || mask.shape().back() >= keys) {
    scores.add_bias(mask);
    return keys;
  }
  Sizes shape = mask.shape();
  const int64_t covered = std::exchange(shape.back(), keys);
  Tensor padded(mask.element_type(), shape);
  for (int64_t row = 0; row * covered < mask.size(); ++row) padded.copy_from(mask, row * covered, row * keys, covered);
  scores.add_bias(padded);
  return covered;
}

void run_attention(KernelContext& node) {
  Tensor key = by_heads(node, 1, "kv_num_heads");
  Tensor value = by_heads(node, 2, "kv_num_heads");
  const int64_t past = node.has_input(past_key_input) ? node.input(past_key_input).shape()[2] : 0;
  if (past > 0) {
    key = append_to_cache(node.input(past_key_input), key);
    value = append_to_cache(node.input(past_value_input), value);
  }
  if (node.has_output(1)) node.output(1).copy_from(key, 0, 0, key.size());
  if (node.has_output(2)) node.output(2).copy_from(value, 0, 0, value.size());

  AttentionScores scores(by_heads(node, 0, "q_num_heads"), key, scale_of(node));
  const auto show = [&](Stage stage) {
    if (node.has_output(3) && stage == static_cast<Stage>(node.attribute<int64_t>("qk_matmul_output_mode")))
      store(node, 3, scores.tensor().to_vector<double>());
  };
  show(Stage::Product);
  scores.soft_cap(node.attribute<float>("softcap"));
  show(Stage::Capped);
  const int64_t covered = apply_mask(node, scores);
  const Sizes lengths = node.has_input(lengths_input) ? node.input(lengths_input).to_vector<int64_t>() : Sizes();
  scores.keep_only(KeyWindow(node).over(scores.tensor().shape()[2], covered,
                                        node.has_input(past_key_input) ? std::optional(past) : std::nullopt, lengths));
  show(Stage::Masked);
  scores.softmax();
  show(Stage::Weights);
  store_by_heads(node, scores.weigh(value));
}

/// The element type in which FlexAttention's subgraphs get the scores.
ElementType modifier_type(const NodeContext& node, ElementType query) {
  if (node.has_attribute("softmax_precision"))
    return element_type_from_number(node.attribute<int64_t>("softmax_precision"));
  return query == ElementType::Double || query == ElementType::Unknown ? query : ElementType::Float;
}

void infer_flex_attention(ShapeContext& node) {
  const ElementType type = modifier_type(node, node.require_same_type({0, 1, 2}));
  const Shape q = node.input(0).with_rank(4).shape();
  const Shape k = node.input(1).with_rank(4).shape();
  const Shape v = node.input(2).with_rank(4).shape();
  require_attention_operands(node, q, k, v);
  node.set_shape(0, {q[0], q[1], q[2], v[3]});
  for (const char* name : {"score_mod", "prob_mod"}) {
    if (!node.has_attribute(name)) continue;
    const Graph& modifier = node.subgraph(name);
    if (modifier.inputs().size() != 1 || modifier.outputs().size() != 1)
      node.fail(fmt::format("{} must have one input and one output", name));
    const Inferred scores = {.type = Type::tensor(type, Shape{q[0], q[1], q[2], k[2]})};
    node.infer_subgraph(modifier, {.inputs = {scores}, .certain = true});
  }
  limit_work(node, {{q[0], q[1], q[2], k[2], max(q[3], v[3])}});
}

void modify(KernelContext& node, std::string_view name, Tensor& scores) {
  if (!node.has_attribute(name)) return;
  Tensor given(modifier_type(node, node.input(0).element_type()), scores.shape());
  given.assign(scores.to_vector<double>());
  const Tensor result = node.run_subgraph(node.subgraph(name), {given}).at(0).tensor();
  if (result.shape() != scores.shape()) node.fail(fmt::format("{} must keep the shape of its input", name));
  scores.assign(result.to_vector<double>());
}

void run_flex_attention(KernelContext& node) {
  AttentionScores scores(node.input(0), node.input(1), scale_of(node));
  modify(node, "score_mod", scores.tensor());
  scores.softmax();
  modify(node, "prob_mod", scores.tensor());
  store_by_heads(node, scores.weigh(node.input(2)));
}

void infer_rotary_embedding(ShapeContext& node) {
  strict_flag(node, "interleaved", 0);
  const Shape x = shape_by_heads(node, 0, node.input(0).rank(), "num_heads");
  node.set_shape(0, node.input(0).shape());
  const Dim turned = node.flag("rotary_embedding_dim") ? positive_attribute(node, "rotary_embedding_dim") : x[3];
  node.require(le(turned, x[3]), "rotary_embedding_dim must not exceed the head size");
  const Shape table = node.input(1).with_rank(node.has_input(3) ? 2 : 3).shape();
  require_shape(node, 2, table, "the shapes of sin_cache and cos_cache");
  node.require(eq(table.back(), floor_div(turned, 2)) || eq(table.back(), floor_div(x[3], 2)),
               "cos_cache must have a column for each pair that turns");
  if (!node.has_input(3)) return node.require_broadcastable({table[0], table[1]}, {x[0], x[2]}, "cos_cache's rows");
  const Operand positions = node.input(3).with_rank(2);
  node.require_broadcastable(positions.shape(), {x[0], x[2]}, "position_ids");
  for (const Dim& position : positions.inferred().occurring)
    node.require(lt(position, table[0]) || eq(product(x), 0), "each position must have a row in cos_cache");
}

void run_rotary_embedding(KernelContext& node) {
  if (node.output(0).size() == 0) return;
  const Tensor x = by_heads(node, 0, "num_heads");
  const Tensor& cos = node.input(1);
  Tensor positions = node.has_input(3) ? node.input(3) : Tensor(ElementType::Int64, {cos.shape()[0], cos.shape()[1]});
  if (!node.has_input(3)) {
    const auto rows = positions.mutable_data<int64_t>();
    std::iota(rows.begin(), rows.end(), 0);
  }
  const auto turned = node.attribute<int64_t>("rotary_embedding_dim");
  const Rotary rotary = {cos, node.input(2), (turned == 0 ? x.shape()[3] : turned) / 2, node.flag("interleaved")};
  store_by_heads(node, rotary.apply(x, broadcast_to(positions, {x.shape()[0], x.shape()[2]}).to_vector<int64_t>()));
}

}  // namespace

void register_attention(Registry& registry) {
  for (const auto& [opsets, inputs] :
       {std::pair{OpsetRange{23, 23}, 6}, {OpsetRange{24, 24}, 7}, {OpsetRange{25}, 7}}) {
    OperatorBuilder attention = define(registry, "Attention", opsets);
    if (opsets.first >= 25) attention.attribute("left_window_size", -1).attribute("right_window_size", -1);
    attention.inputs(3, inputs)
        .outputs(1, 4)
        .attribute("is_causal", 0)
        .attribute("qk_matmul_output_mode", 0)
        .attribute("softcap", 0.0F)
        .attributes({"kv_num_heads", "q_num_heads", "scale", "softmax_precision"})
        .with<Extends>({{1, past_key_input}, {2, past_value_input}})
        .shape(infer_attention)
        .kernel(run_attention);
  }
  define(registry, "RotaryEmbedding", {23})
      .inputs(3, 4)
      .attribute("interleaved", 0)
      .attribute("rotary_embedding_dim", 0)
      .attributes({"num_heads"})
      .shape(infer_rotary_embedding)
      .kernel(run_rotary_embedding);

  registry.set_newest_opset("ai.onnx.preview", 1);
  registry.op("ai.onnx.preview", "FlexAttention")
      .inputs(3)
      .outputs(1)
      .attributes({"prob_mod", "scale", "score_mod", "softmax_precision"})
      .typed_like(0)
      .deterministic()
      .shape(infer_flex_attention)
      .kernel(run_flex_attention);
}

}  // namespace onnxray::ops::nn
