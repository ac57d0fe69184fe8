// Fused attention, and the embeddings in front of it.
//
// Where a mask or a bias hides all earlier keys, runtimes let the later ones through. So an attribute makes no node
// causal that has one.

#include <algorithm>

#include "onnxray/opkit/group_query.h"
#include "reads/rules.h"

namespace onnxray::ops::reads {
namespace {

/// Of `[batch, tokens, ...]` or `[batch, heads, tokens, head size]`.
size_t token_axis(const Shape& shape) { return shape.size() == 4 ? 2 : 1; }

/// Output 0 reads its own row of an input, and there these tokens. They count only if the two have equally many.
void read_tokens(ReadContext& node, size_t input, AxisRead tokens) {
  if (!node.has_input(input)) return;
  const Shape& from = shape_with_rank(node, input, 2);
  const Shape& to = node.output_shape();
  if (to.size() < 2 || !node.is_same(from[token_axis(from)], to[token_axis(to)])) return read_rows(node, 0, input);
  AxisReads axes = leading_axes(node, input, node.is_same(from[0], to[0]) ? 1 : 0);
  tokens.axis = token_axis(to);
  axes[token_axis(from)] = std::move(tokens);
  node.reads(0, input, std::move(axes));
}

AxisRead own_token(const ReadContext& node) { return {{}, node.position(), node.position()}; }

AxisRead seen_tokens(const ReadContext& node, bool is_causal, std::initializer_list<size_t> masks) {
  const bool is_masked = std::ranges::any_of(masks, [&](size_t mask) { return node.has_input(mask); });
  return is_causal && !is_masked ? AxisRead{{}, 0, node.position()} : AxisRead{};
}

/// Queries, keys and values are the first three inputs, or are packed into the first. The others have a row for each
/// row of the batch. Outputs 1 and 2 are the caches of the keys and the values.
void read_attention(ReadContext& node, const AxisRead& seen, std::initializer_list<size_t> others) {
  read_tokens(node, 0, node.has_input(1) ? own_token(node) : seen);
  for (const size_t input : {1, 2}) read_tokens(node, input, seen);
  for (size_t output = 0; output < node.output_count(); ++output) {
    for (const size_t input : others) read_rows(node, output, input);
    for (size_t input = 0; output > 0 && input < 3; ++input) read_rows(node, output, input);
  }
}

/// A mask or bias that broadcasts to the scores has the batch only at their rank.
void read_score_rows(ReadContext& node, size_t input) {
  if (!node.has_input(input) || node.input_shape(input).size() != 4) return;
  for (size_t output = 0; output < node.output_count(); ++output) read_rows(node, output, input);
}

/// The new keys that the mask of ai.onnx's Attention leaves, if nothing else hides any.
AxisRead unmasked_tokens(ReadContext& node, size_t mask, size_t past_key) {
  const auto is_set = [&](const char* size) { return node.attribute<int64_t>(size, -1) >= 0; };
  if (node.flag("is_causal") || is_set("left_window_size") || is_set("right_window_size")) return {};
  const Shape& shape = node.input_shape(mask);
  const Shape& queries = shape_with_rank(node, 0, 3);
  const Shape& keys = shape_with_rank(node, 1, 3);
  const Dim past = node.has_input(past_key) ? shape_with_rank(node, past_key, 4)[2] : 0;
  // Some runtimes cap the scores after masking them.
  if (node.attribute<float>("softcap", 0) != 0 || shape.size() < 2 ||
      !node.is_same(shape[shape.size() - 2], queries[token_axis(queries)]) ||
      !node.is_same(shape.back(), past + keys[token_axis(keys)]))
    return {};
  const AxisRead part = node.visible_part(*node.node().input(mask), shape.size() - 1);
  return part.axis == shape.size() - 2 ? AxisRead{{}, part.first - past, part.last - past} : AxisRead{};
}

void read_standard_attention(ReadContext& node) {
  constexpr size_t mask = 3;
  constexpr size_t past_key = 4;
  constexpr size_t past_value = 5;
  constexpr size_t lengths = 6;
  const AxisRead seen = node.has_input(mask) && !node.has_input(lengths)
                            ? unmasked_tokens(node, mask, past_key)
                            : seen_tokens(node, node.flag("is_causal"), {lengths});
  read_attention(node, seen, {past_key, past_value, lengths});
  read_score_rows(node, mask);
}

void read_multi_head_attention(ReadContext& node) {
  constexpr size_t mask = 4;
  constexpr size_t bias = 5;
  constexpr size_t beams = 9;
  if (node.has_input(beams)) return;
  read_attention(node, seen_tokens(node, node.flag("unidirectional"), {mask, bias}), {mask, 6, 7});
  read_score_rows(node, bias);
}

void read_group_query_attention(ReadContext& node) {
  using namespace gqa_input;
  read_attention(node, seen_tokens(node, node.flag("causal"), {score_bias}), {past_key, past_value, last_keys});
  read_score_rows(node, score_bias);
}

/// Its cache is `[2, batch, heads, tokens, head size]`.
Reads::Value self_attending(size_t mask, size_t past, size_t bias) {
  return [=](ReadContext& node) {
    read_tokens(node, 0, seen_tokens(node, node.flag("unidirectional"), {mask, bias}));
    for (const size_t output : {0, 1}) {
      for (const size_t input : {size_t{0}, mask, bias}) {
        if (output == 1 || input != 0) read_rows(node, output, input, output);
      }
      read_rows(node, output, past, output, 1);
    }
  };
}

/// The inputs `by_token` have an entry for each token, or are a single offset.
void read_rotated(ReadContext& node, const std::vector<size_t>& by_token) {
  keep_leading(node, shape_with_rank(node, 0, 3).size() - 1);
  for (const size_t input : by_token) {
    if (node.input_shape(input).size() > 1) read_tokens(node, input, own_token(node));
  }
}

void read_embedding(ReadContext& node) {
  constexpr size_t mask = 7;
  for (const size_t output : {0, 2}) {
    for (const size_t ids : {0, 1}) {
      if (node.has_input(ids)) node.reads(output, ids, node.same_axes(2));
    }
    node.ignores(output, mask);
  }
  for (const size_t ids : {0, 1}) node.ignores(1, ids);
  read_rows(node, 1, mask);
}

}  // namespace

void register_attention(Registry& registry) {
  attach_each<Reads>(registry, "", {"Attention"}, read_standard_attention);
  attach_each<Reads>(registry, microsoft, {"MultiHeadAttention"}, read_multi_head_attention);
  attach_each<Reads>(registry, microsoft, {"GroupQueryAttention"}, read_group_query_attention);
  attach_each<Reads>(registry, microsoft, {"Attention"}, self_attending(3, 4, 5));
  attach_each<Reads>(registry, microsoft, {"QAttention"}, self_attending(5, 8, Operator::many));
  attach_each<Reads>(registry, "", {"RotaryEmbedding"}, [](ReadContext& node) {
    read_rotated(node, node.has_input(3) ? std::vector<size_t>{3} : std::vector<size_t>{1, 2});
  });
  attach_each<Reads>(registry, microsoft, {"RotaryEmbedding"}, [](ReadContext& node) { read_rotated(node, {1}); });
  attach_each<Reads>(registry, microsoft, {"EmbedLayerNormalization", "QEmbedLayerNormalization"}, read_embedding);
}

}  // namespace onnxray::ops::reads
