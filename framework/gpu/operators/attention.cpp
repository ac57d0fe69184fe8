// Attention and RotaryEmbedding of ai.onnx, and the fused Attention.

#include <algorithm>

#include "attending.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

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

void add_attention(Implementations& table) {
  table.add("", "Attention",
            {.record = record_attention, .types = Types::Computable, .refuses = refuse_odd_attention_types});
  table.add("onnxray.fused", "Attention", {.record = record_fused_attention});
  table.add("", "RotaryEmbedding", {.record = record_rotary_embedding, .types = Types::Computable});
}

}  // namespace onnxray::gpu
