#include "operators/attention.h"

#include <algorithm>
#include <cmath>

#include "operators/lines.h"
#include "operators/operators.h"
#include "operators/product.h"

namespace onnxray::opencl {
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
View additive_bias(StepRecorder& step, const Operand& bias) {
  if (!bias) return {};
  if (is_floating(bias.type)) return View::stretched(bias, 4);
  const Operand floats = step.scratch(ElementType::Float, bias.shape);
  compute(step, {bias.size()}, {floats, {1}},
          {bias.type == ElementType::Bool ? "a ? 0 : -INFINITY" : "a", {bias, {1}}});
  return View::stretched(floats, 4);
}

/// Turns the scores of the queries from `first` on into weights.
void weigh_scores(StepRecorder& step, const Attention& attention, const View& bias, const Operand& scores,
                  int64_t first) {
  const Sizes& shape = scores.shape;
  const int64_t keys = shape[3];
  const Sizes shown_strides = attention.shown ? ops::strides_of(attention.shown.shape) : Sizes(4);
  const Sizes bias_strides = bias.tensor ? bias.strides : Sizes(4);
  KernelCall call = step.kernel("attention.cl", "weigh_scores");
  call.type("S", scores.type)
      .type("B", type_or(bias.tensor, ElementType::Float))
      .type("T", attention.result.view.tensor.type)
      .type("K", type_or(attention.sinks, ElementType::Float))
      .define("CAPS", attention.soft_cap > 0 ? 1 : 0)
      .define("SHOWS", attention.shown ? 1 : 0)
      .arguments({scores,
                  shape[1],
                  shape[2],
                  first,
                  bias.tensor,
                  bias_strides[0],
                  bias_strides[1],
                  bias_strides[2],
                  bias_strides[3],
                  attention.soft_cap,
                  attention.covered.value_or(keys),
                  attention.lengths,
                  attention.behind,
                  attention.causal ? 0 : attention.ahead,
                  attention.unmasked_query,
                  attention.past,
                  attention.pasts,
                  attention.window,
                  attention.sinks,
                  attention.shown,
                  shown_strides[1],
                  static_cast<int>(attention.stage)})
      .arguments({attention.zeroed == Attention::Zeroed::None, attention.zeroed == Attention::Zeroed::All});
  over_lines(step, call, {shape, 3}, 2);
}

void record_attention(StepRecorder& step) {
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

void record_fused_attention(StepRecorder& step) {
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

void record_rotary_embedding(StepRecorder& step) {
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

Heads appended(StepRecorder& step, const Heads& past, const Heads& fresh, const Heads& present) {
  const int64_t past_length = past.view.tensor ? past.shape[2] : 0;
  if (past_length == 0 && !present.view.tensor) return fresh;
  Sizes shape = fresh.shape;
  shape[2] += past_length;
  Heads all = present.view.tensor ? present : Heads::of(step.scratch(fresh.view.tensor.type, shape), 0);
  if (past_length > 0) copy_view(step, past.shape, past.view, all.view);
  copy_view(step, fresh.shape, fresh.view, all.part(2, past_length, fresh.shape[2]).view);
  return all;
}

void rotate(StepRecorder& step, const Heads& x, const Rotation& rotation, const Heads& y) {
  if (rotation.cos.type != rotation.sin.type) step.fail("cos_cache and sin_cache must be of one type");
  const auto by_token = [](const Sizes& strides) {
    return strides.empty() ? strides : Sizes{strides[0], 0, strides[1]};
  };
  const Walk walk({x.shape[0], x.shape[1], x.shape[2]},
                  {x.view.strides, y.view.strides, by_token(rotation.positions.strides), by_token(rotation.steps)});
  const auto rows_of = [](const Operand& table) { return ops::count_of(table.shape, 0, table.rank() - 1); };
  const int64_t table_rows = std::min(rows_of(rotation.cos), rows_of(rotation.sin));
  over_spans(
      step,
      step.kernel("rotary.cl", "rotate_heads")
          .type("X", x.view.tensor.type)
          .type("Y", y.view.tensor.type)
          .type("C", rotation.cos.type)
          .type("I", type_or(rotation.positions.tensor, ElementType::Int64))
          .arguments({x.view.tensor, x.view.offset, y.view.tensor, y.view.offset, rotation.cos, rotation.sin,
                      table_rows, rotation.cos.shape.back(), rotation.positions.tensor, walk.table(), walk.count(),
                      x.shape[3], rotation.pairs, rotation.interleaved,
                      Fault{"a position is outside the " + std::to_string(table_rows) + " rows of the rotary tables"}}),
      walk.count(), x.shape[3]);
}

void attend(StepRecorder& step, const Attention& attention) {
  const Sizes& shape = attention.query.shape;
  const int64_t keys = attention.key.shape[2];
  const int64_t per_query = element_count(Sizes{shape[0], shape[1], keys});
  const Operand& result = attention.result.view.tensor;
  if (per_query == 0 || shape[2] == 0) return fill_with(step, result, scalar_of(step, result.type, 0));

  // The queries of a long sequence take turns, so that the scores need bounded memory.
  constexpr int64_t most_scores = int64_t{1} << 25;
  const int64_t turn = std::clamp<int64_t>(most_scores / per_query, 1, shape[2]);
  const Operand room = step.scratch(ElementType::Float, {turn * per_query});
  const View bias = additive_bias(step, attention.bias);
  const float scale = attention.scale.value_or(1 / std::sqrt(static_cast<float>(std::max<int64_t>(shape[3], 1))));
  for (int64_t first = 0; first < shape[2]; first += turn) {
    const int64_t count = std::min(turn, shape[2] - first);
    const Operand scores = room.reshaped({shape[0], shape[1], count, keys});
    const Heads weights = Heads::of(scores, 0);
    multiply_along_rows(
        step, product_of_heads(attention.query.part(2, first, count), attention.key.swapped(2, 3), weights, scale));
    weigh_scores(step, attention, bias, scores, first);
    multiply(step, product_of_heads(weights, attention.value, attention.result.part(2, first, count), 1));
  }
}

void add_attention(Implementations& table) {
  table.add("", "Attention",
            {.record = record_attention, .types = Types::Computable, .refuses = refuse_odd_attention_types});
  table.add("onnxray.fused", "Attention", {.record = record_fused_attention});
  table.add("", "RotaryEmbedding", {.record = record_rotary_embedding, .types = Types::Computable});
}

}  // namespace onnxray::opencl
