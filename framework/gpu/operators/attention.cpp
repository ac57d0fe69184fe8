#include <algorithm>
#include <cmath>

#include "attending.h"
#include "onnxray/gpu/formulas.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

/// Of each head of `a` and the head of `b` that serves it.
Product product_of_heads(const Heads& a, const Heads& b, const Heads& c, float scale) {
  const int64_t group = a.shape[1] / b.shape[1];
  const auto matrices = [](const View& view, int64_t per_group, int64_t per_head) {
    const Sizes& strides = view.strides;
    return Matrices{
        view.tensor, strides[2], strides[3], {strides[0], strides[1] * per_group, strides[1] * per_head}, view.offset};
  };
  return {a.shape[2],
          b.shape[3],
          a.shape[3],
          matrices(a.view, group, 1),
          matrices(b.view, 1, 0),
          matrices(c.view, group, 1),
          {a.shape[0], b.shape[1], group},
          scale};
}

/// The bias as floats.
View additive_bias(Recorder& step, const Operand& bias) {
  if (!bias) return {};
  if (is_floating(bias.type)) return View::stretched(bias, 4);
  const Operand floats = step.scratch(ElementType::Float, bias.shape);
  const std::string hidden = float_literal(-std::numeric_limits<float>::infinity());
  step.map({bias.type == ElementType::Bool ? "choose($0, 0.0f, " + hidden + ")" : "real($0)"}, {bias}, floats);
  return View::stretched(floats, 4);
}

void record_attention(Recorder& step) {
  enum : size_t { query, key, value, mask, past_key, past_value, lengths };
  const auto heads = step.attribute<int64_t>("q_num_heads", 0);
  const auto cached = [&](size_t input) {
    const Heads fresh = Heads::of(step.input(input), step.attribute<int64_t>("kv_num_heads", 0));
    return appended(step, Heads::of(step.input(input + past_key - key), 0), fresh, Heads::of(step.output(input), 0));
  };
  Attention attention{Heads::of(step.input(query), heads), cached(key), cached(value),
                      Heads::of(step.output(0), heads)};
  if (step.has_attribute("scale")) attention.scale = step.attribute<float>("scale");
  attention.soft_cap = step.attribute<float>("softcap");
  attention.bias = step.input(mask);
  if (step.opset() >= 24 && attention.bias.rank() > 0)
    attention.covered = std::min(attention.bias.shape.back(), attention.key.shape[2]);
  attention.lengths = step.input(lengths);
  attention.causal = step.flag("is_causal");
  attention.past = step.has_input(past_key) ? step.input(past_key).shape[2] : 0;
  if (step.has_input(lengths) && !step.has_input(past_key)) {
    attention.pasts = attention.lengths;
    attention.past = -attention.query.shape[2];
  }
  attention.behind = step.attribute<int64_t>("left_window_size", -1);
  attention.ahead = step.attribute<int64_t>("right_window_size", -1);
  attention.shown = step.output(3);
  attention.stage = static_cast<Attention::Stage>(step.attribute<int64_t>("qk_matmul_output_mode"));
  attend(step, attention);
}

void record_fused_attention(Recorder& step) {
  const auto& heads_second = step.attribute<Sizes>("heads_second");
  const auto arranged = [&](const Operand& tensor, size_t index) {
    return heads_second[index] != 0 ? Heads::of(tensor, 0) : Heads::of(tensor, 0).swapped(1, 2);
  };
  attend(step, {.query = arranged(step.input(0), 0),
                .key = arranged(step.input(1), 1),
                .value = arranged(step.input(2), 2),
                .result = arranged(step.output(0), 3),
                .scale = step.attribute<float>("scale"),
                .bias = step.input(3),
                .zeroed = step.flag("zero_nan") ? Attention::Zeroed::All : Attention::Zeroed::None});
}

void record_rotary_embedding(Recorder& step) {
  const auto heads = step.attribute<int64_t>("num_heads", 0);
  const Heads x = Heads::of(step.input(0), heads);
  const Operand cos = step.input(1);
  const auto turned = step.attribute<int64_t>("rotary_embedding_dim");
  Rotation rotation{cos, step.input(2), (turned == 0 ? x.shape[3] : turned) / 2, step.flag("interleaved")};
  if (step.has_input(3)) {
    rotation.positions = View::stretched(step.input(3), 2);
  } else {
    rotation.steps = ops::broadcast_strides({cos.shape[0], cos.shape[1]}, 2);
  }
  rotate(step, x, rotation, Heads::of(step.output(0), heads));
}

Refusal refuse_odd_attention_types(const Query& node) {
  if (!is_among(node.input_type(0).element_type, Types::Floats) ||
      !is_among(node.input_type(2).element_type, Types::Floats))
    return "its queries, keys and values are not all floats";
  if (node.has_input(6) && node.input_type(6).element_type != ElementType::Int64)
    return "nonpad_kv_seqlen is not int64";
  return {};
}

}  // namespace

Heads Heads::of(const Operand& tensor, int64_t heads) {
  if (tensor.rank() != 3) return {View::of(tensor), tensor.shape};
  const Sizes& shape = tensor.shape;
  const int64_t size = shape[2] / heads;
  return {{tensor, {shape[1] * shape[2], size, shape[2], 1}}, {shape[0], heads, shape[1], size}};
}

Heads Heads::part(size_t axis, int64_t first, int64_t count) const {
  Heads result = *this;
  result.view.offset += first * view.strides[axis];
  result.shape[axis] = count;
  return result;
}

Heads Heads::swapped(size_t first, size_t second) const {
  Heads result = *this;
  std::swap(result.shape[first], result.shape[second]);
  std::swap(result.view.strides[first], result.view.strides[second]);
  return result;
}

Heads appended(Recorder& step, const Heads& past, const Heads& fresh, const Heads& present) {
  const int64_t past_length = past.view.tensor ? past.shape[2] : 0;
  if (past_length == 0 && !present.view.tensor) return fresh;
  Sizes shape = fresh.shape;
  shape[2] += past_length;
  Heads all = present.view.tensor ? present : Heads::of(step.scratch(fresh.view.tensor.type, shape), 0);
  if (past_length > 0) step.copy(past.shape, past.view, all.view);
  step.copy(fresh.shape, fresh.view, all.part(2, past_length, fresh.shape[2]).view);
  return all;
}

Walk Rotation::walk(const Heads& x, const Heads& y) const {
  const auto by_token = [](const Sizes& strides) {
    return strides.empty() ? strides : Sizes{strides[0], 0, strides[1]};
  };
  return {{x.shape[0], x.shape[1], x.shape[2]},
          {x.view.strides, y.view.strides, by_token(positions.strides), by_token(steps)}};
}

int64_t Rotation::rows() const {
  const auto rows_of = [](const Operand& table) { return ops::count_of(table.shape, 0, table.rank() - 1); };
  return std::min(rows_of(cos), rows_of(sin));
}

std::string Rotation::fault() const {
  return "a position is outside the " + std::to_string(rows()) + " rows of the rotary tables";
}

void rotate(Recorder& step, const Heads& x, const Rotation& rotation, const Heads& y) {
  if (rotation.cos.type != rotation.sin.type) step.fail("cos_cache and sin_cache must be of one type");
  step.rotate(x, rotation, y);
}

void attend(Recorder& step, const Attention& attention) {
  const Sizes& shape = attention.query.shape;
  const int64_t keys = attention.key.shape[2];
  const int64_t per_query = element_count(Sizes{shape[0], shape[1], keys});
  const Operand& result = attention.result.view.tensor;
  if (per_query == 0 || shape[2] == 0) return step.clear(result);

  // The queries of a long sequence take turns, so that the scores need bounded memory.
  const int64_t most_scores = std::min(int64_t{1} << 25, step.rules().largest_tensor / 4);
  const int64_t turn = std::clamp<int64_t>(most_scores / per_query, 1, shape[2]);
  const Operand room = step.scratch(ElementType::Float, {turn * per_query});
  const View bias = additive_bias(step, attention.bias);
  const float scale = attention.scale.value_or(1 / std::sqrt(static_cast<float>(std::max<int64_t>(shape[3], 1))));
  for (int64_t first = 0; first < shape[2]; first += turn) {
    const int64_t count = std::min(turn, shape[2] - first);
    const Operand scores = room.reshaped({shape[0], shape[1], count, keys});
    const Heads weights = Heads::of(scores, 0);
    step.multiply_along_rows(
        product_of_heads(attention.query.part(2, first, count), attention.key.swapped(2, 3), weights, scale));
    step.weigh_scores(attention, bias, scores, first);
    step.multiply(product_of_heads(weights, attention.value, attention.result.part(2, first, count), 1));
  }
}

void add_attention(Implementations& table) {
  table.add("", "Attention",
            {.record = record_attention, .types = Types::Computable, .refuses = refuse_odd_attention_types});
  table.add("onnxray.fused", "Attention", {.record = record_fused_attention});
  table.add("", "RotaryEmbedding", {.record = record_rotary_embedding, .types = Types::Computable});
}

}  // namespace onnxray::gpu
