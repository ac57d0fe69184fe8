// The attention operators of com.microsoft.

#include <algorithm>

#include "attending.h"
#include "onnxray/gpu/formulas.h"
#include "onnxray/opkit/attention.h"
#include "onnxray/opkit/group_query.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

std::optional<float> stated_scale(const Recorder& step) {
  const auto scale = step.attribute<float>("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

/// What a padding mask adds to scores of this shape: 0, or mask_filter_value.
Operand padding_penalties(Recorder& step, const Operand& mask, const Sizes& scores) {
  const size_t rank = mask.rank();
  Operand penalties = step.scratch(ElementType::Float, {scores[0], 1, rank > 2 ? scores[2] : 1, scores[3]});
  const auto penalty = step.attribute<float>("mask_filter_value");
  if (rank == 1) {
    const Sizes entries = {scores[0], 1, 1, 1};
    const bool has_starts = mask.size() == 2 * scores[0];
    const Operand starts = has_starts ? step.scratch(mask.type, entries) : Operand();
    if (has_starts) step.copy({scores[0]}, {mask, {1}, scores[0]}, {starts, {1}});
    step.map({std::string("choose(is_less($0, $1)") + (has_starts ? " && !is_less($0, $2)" : "") + ", 0.0f, " +
              float_literal(penalty) + ")"},
             {counting(step, {scores[3]}), mask.reshaped(entries), starts}, penalties);
    return penalties;
  }
  const Sizes own = ops::broadcast_strides(mask.shape, rank);
  const int64_t query_stride = rank == 2 ? 0 : own[rank - 2];
  const View marks{mask, {own[0], 0, query_stride, own.back()}, rank == 4 ? (scores[3] - scores[2]) * query_stride : 0};
  step.compute(penalties.shape, View::of(penalties), {"choose(a > 0.0f, 0.0f, p)", marks, {}, penalty});
  return penalties;
}

void attend_with_masks(Recorder& step, Attention attention, size_t mask, size_t bias) {
  const Sizes& queries = attention.query.shape;
  const Sizes scores = {queries[0], queries[1], queries[2], attention.key.shape[2]};
  attention.bias = step.input(bias);
  if (step.has_input(mask) && !ops::is_ignored_mask(step.input(mask).shape)) {
    const Operand penalties = padding_penalties(step, step.input(mask), scores);
    attention.bias = step.has_input(bias) ? step.scratch(ElementType::Float, scores) : penalties;
    if (step.has_input(bias))
      step.compute(scores, View::of(attention.bias),
                   {"a + b", View::stretched(penalties, 4), View::stretched(step.input(bias), 4)});
  }
  attention.scale = stated_scale(step);
  attention.causal = step.flag("unidirectional");
  attention.unmasked_query = queries[2] - 1;
  attend(step, attention);
}

/// The keys (0) or values (1) in a tensor of [2, batch, heads, length, head size], which may be omitted.
Heads half_of_cache(const Operand& cache, int64_t half) {
  if (!cache) return {};
  Heads heads = Heads::of(cache.reshaped({cache.shape.begin() + 1, cache.shape.end()}), 0);
  heads.view.offset = half * element_count(heads.shape);
  return heads;
}

void record_self_attention(Recorder& step) {
  enum : size_t { input, weights, bias, mask, past, score_bias };
  const auto heads = step.attribute<int64_t>("num_heads");
  const Operand x = step.input(input);
  const int64_t columns = step.input(weights).shape[1];
  const View all = View::of(step.scratch(ElementType::Float, {x.shape[0], x.shape[1], columns}));
  step.multiply({x.shape[0] * x.shape[1],
                 columns,
                 x.shape[2],
                 {x, x.shape[2], 1},
                 {step.input(weights), columns, 1},
                 {all.tensor, columns, 1}});
  if (step.has_input(bias)) step.compute(all.tensor.shape, all, {"a + b", all, View::stretched(step.input(bias), 3)});

  const int64_t width = (columns - step.output(0).shape[2]) / 2;
  const auto projected = [&](int64_t part) {
    const int64_t size = (part < 2 ? width : columns - 2 * width) / heads;
    return Heads{{all.tensor, {all.strides[0], size, columns, 1}, part * width}, {x.shape[0], heads, x.shape[1], size}};
  };
  const auto cached = [&](int64_t half) {
    return appended(step, half_of_cache(step.input(past), half), projected(half + 1),
                    half_of_cache(step.output(1), half));
  };
  Attention attention{projected(0), cached(0), cached(1), Heads::of(step.output(0), heads)};
  attention.past = attention.key.shape[2] - x.shape[1];
  attend_with_masks(step, attention, mask, score_bias);
}

/// The queries (0), keys (1) or values (2) of MultiHeadAttention, with their bias.
Heads biased_heads(Recorder& step, size_t part, int64_t& bias_start) {
  constexpr size_t bias = 3;
  const size_t input = !step.has_input(1) ? 0 : step.has_input(part) ? part : 1;
  const Operand given = step.input(input);
  Heads own = Heads::of(given, step.attribute<int64_t>("num_heads"));
  if (given.rank() == 5) {
    const Sizes strides = own.view.strides;
    own = {{given, {strides[0], strides[2], strides[1], 1}, static_cast<int64_t>(part - input) * strides[3]},
           {given.shape[0], given.shape[2], given.shape[1], given.shape[4]}};
  }
  if (!step.has_input(bias) || given.rank() == 4) return own;
  Heads sum = Heads::of(step.scratch(ElementType::Float, own.shape), 0);
  step.compute(own.shape, sum.view, {"a + b", own.view, {step.input(bias), {0, own.shape[3], 0, 1}, bias_start}});
  bias_start += own.shape[1] * own.shape[3];
  return sum;
}

void record_multi_head_attention(Recorder& step) {
  enum : size_t { query, key, value, bias, mask, score_bias, past_key };
  int64_t bias_start = 0;
  const auto cached = [&](size_t part) {
    return appended(step, Heads::of(step.input(past_key + part - key), 0), biased_heads(step, part, bias_start),
                    Heads::of(step.output(part), 0));
  };
  Attention attention{biased_heads(step, query, bias_start), cached(key), cached(value),
                      Heads::of(step.output(0), step.attribute<int64_t>("num_heads"))};
  attention.past = step.has_input(past_key) ? step.input(past_key).shape[2] : 0;
  attend_with_masks(step, attention, mask, score_bias);
}

namespace grouped = ops::gqa_input;

Heads grouped_heads(const Recorder& step, size_t part) {
  const auto heads = step.attribute<int64_t>("num_heads");
  const auto key_heads = step.attribute<int64_t>("kv_num_heads");
  const int64_t count = part == grouped::query ? heads : key_heads;
  if (step.has_input(grouped::key)) return Heads::of(step.input(part), count);
  const int64_t first = part == grouped::query ? 0 : part == grouped::key ? heads : heads + key_heads;
  return Heads::of(step.input(grouped::query), heads + 2 * key_heads).part(1, first, count);
}

Heads rotated_in_cache(Recorder& step, const Heads& x, const Operand& starts, bool is_prompt) {
  const Operand cos = step.input(grouped::cosines);
  Rotation rotation{cos,   step.input(grouped::sines), cos.shape[1], step.flag("rotary_interleaved"), {starts, {1, 0}},
                    {0, 1}};
  if (const Operand given = step.input(grouped::position_ids)) {
    if (given.size() < (is_prompt ? 1 : x.shape[0] * x.shape[2]))
      step.fail("position_ids must have an element for each token");
    // A prompt counts on from the first position alone.
    rotation.positions = {given, is_prompt ? Sizes{0, 0} : Sizes{x.shape[2], 1}};
    if (!is_prompt) rotation.steps = {};
  }
  Heads y = Heads::of(step.scratch(x.view.tensor.type, x.shape), 0);
  rotate(step, x, rotation, y);
  return y;
}

/// The filled part of the past, then the new keys or values, then zeros.
Heads filled_cache(Recorder& step, size_t part, const Heads& fresh, const Operand& starts, int64_t total) {
  const Operand past = step.input(grouped::past_key + part - grouped::key);
  const int64_t past_length = past ? past.shape[2] : 0;
  Sizes shape = fresh.shape;
  shape[2] = std::max(past_length, total);
  const Operand cache = step.has_output(part) ? step.output(part) : step.scratch(fresh.view.tensor.type, shape);
  step.fill_cache(past, fresh, starts, cache);
  return Heads::of(cache, 0).part(2, 0, total);
}

void record_group_query_attention(Recorder& step) {
  using namespace grouped;
  std::array parts = {grouped_heads(step, query), grouped_heads(step, key), grouped_heads(step, value)};
  const Sizes shape = parts[query].shape;
  const auto total = step.known(total_length).item<int64_t>();
  if (parts[key].shape[2] != shape[2]) step.fail("the device needs a new key for each query");
  const Operand starts = step.scratch(ElementType::Int64, {shape[0]});
  const Operand ends = step.scratch(ElementType::Int64, {shape[0]});
  const int64_t held = step.has_input(past_key) ? step.input(past_key).shape[2] : 0;
  step.find_cache_lengths({step.input(last_keys), shape[2], total, held, starts, ends});
  if (step.flag("do_rotary")) {
    for (const size_t part : {query, key}) parts[part] = rotated_in_cache(step, parts[part], starts, total == shape[2]);
  }
  const bool smooth = !step.has_input(sinks) && step.attribute<int64_t>("smooth_softmax") == 1;
  attend(step, {.query = parts[query],
                .key = filled_cache(step, key, parts[key], starts, total),
                .value = filled_cache(step, value, parts[value], starts, total),
                .result = Heads::of(step.output(0), shape[1]),
                .scale = stated_scale(step),
                .soft_cap = step.attribute<float>("softcap"),
                .bias = step.input(score_bias),
                .lengths = ends,
                .causal = step.flag("causal"),
                .pasts = starts,
                .window = step.attribute<int64_t>("local_window_size"),
                .sinks = smooth ? step.upload(Tensor(ElementType::Float, {shape[1]})) : step.input(sinks)});
}

void record_fused_rotary_embedding(Recorder& step) {
  const Operand x = step.input(0);
  const Operand cos = step.input(2);
  const auto turned = step.attribute<int64_t>("rotary_embedding_dim");
  const int64_t heads = turned > 0 ? step.attribute<int64_t>("num_heads", 0) : x.shape[2] / (2 * cos.shape[1]);
  const bool is_offset = step.input(1).rank() < 2;
  // A row has as many elements as pairs turn, however wide the tables are.
  const Sizes rows = {cos.shape[0], turned > 0 ? turned / 2 : cos.shape[1]};
  rotate(step, Heads::of(x, heads),
         {cos.reshaped(rows), step.input(3).reshaped(rows), rows[1], step.flag("interleaved"),
          View::stretched(step.input(1), 2), is_offset ? Sizes{0, 1} : Sizes()},
         Heads::of(step.output(0), heads));
}

/// An implementation for float inputs that refuses a node if `has_feature`.
Implementation attention_without(void (*record)(Recorder&), const std::string& features,
                                 bool (*has_feature)(const Query&), Positions host_inputs = {}) {
  const auto refuses = [=](const Query& node) -> Refusal {
    if (!is_among(node.input_type(0).element_type, Types::Floats)) return "its input is no float";
    return has_feature(node) ? Refusal("it has " + features) : std::nullopt;
  };
  return {.record = record,
          .types = Types::Computable,
          .host_inputs = host_inputs,
          .refuses = refuses,
          .conditions = "without " + features};
}

}  // namespace

void add_microsoft_attention(Implementations& table) {
  table.add(microsoft, "Attention",
            attention_without(record_self_attention, "do_rotary or past_sequence_length",
                              [](const Query& node) { return node.flag("do_rotary") || node.has_input(6); }));
  table.add(microsoft, "MultiHeadAttention",
            attention_without(
                record_multi_head_attention, "past_sequence_length, cache_indirection or the qk output",
                [](const Query& node) { return node.has_input(8) || node.has_input(9) || node.has_output(3); }));
  table.add(microsoft, "GroupQueryAttention",
            attention_without(record_group_query_attention, "a quantized cache or the qk output",
                              [](const Query& node) {
                                return node.attribute<std::string>("k_quant_type") != "NONE" ||
                                       node.attribute<std::string>("v_quant_type") != "NONE" || node.has_output(3);
                              },
                              {grouped::total_length}));
  table.add(microsoft, "RotaryEmbedding", {.record = record_fused_rotary_embedding, .types = Types::Computable});
}

}  // namespace onnxray::gpu
