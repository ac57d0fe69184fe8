// GroupQueryAttention: attention over a cache whose filled length, for each batch entry, is an input.

#include <fmt/format.h>

#include <algorithm>

#include "attention_steps.h"
#include "families.h"
#include "onnxray/opkit/group_query.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/work.h"
#include "onnxray/stream.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

bool has_quantized_cache(const NodeContext& node) {
  return node.attribute<std::string>("k_quant_type") != "NONE" || node.attribute<std::string>("v_quant_type") != "NONE";
}

void require_rotation(ShapeContext& node, const Dim& head_size, const Dim& total) {
  using namespace gqa_input;
  if (!node.flag("do_rotary")) return;
  require_rotary_tables(node, cosines, head_size);
  for (const size_t table : {cosines, sines}) {
    node.require(ge(node.input(table)[0], total), "the rotary tables must have a row for each position");
  }
}

void infer_group_query_attention(ShapeContext& node) {
  using namespace gqa_input;
  node.require_same_type({query, key, value, score_bias});
  if (node.has_input(key) != node.has_input(value)) node.fail("key and value go together");
  if (node.has_input(past_key) != node.has_input(past_value)) node.fail("past_key and past_value go together");
  if (!node.flag("causal") && node.attribute<int64_t>("local_window_size") != -1)
    node.fail("local_window_size needs causal attention");
  const int64_t heads = count_attribute(node, "num_heads");
  const int64_t key_heads = count_attribute(node, "kv_num_heads");
  require_grouped_heads(node, heads, key_heads);
  const Shape& q = node.input(query).with_rank(3).shape();
  const Dim head_size = head_size_of(node, q[2], node.has_input(key) ? heads : heads + 2 * key_heads);
  if (node.has_input(key)) {
    const Shape fresh = {q[0], node.input(key).with_rank(3)[1], key_heads * head_size};
    require_fit(node, key, fresh, "the keys");
    require_fit(node, value, fresh, "the values");
  }
  node.set_shape(0, {q[0], q[1], heads * head_size});

  Shape cache = {q[0], key_heads, 0, head_size};
  const bool quantized = has_quantized_cache(node);
  if (quantized && node.attribute<int64_t>("kv_cache_bit_width", 8) == 4) cache[3] = ceil_div(head_size, 2);
  if (!quantized) node.require_same_type({query, past_key, past_value});
  for (const size_t past : {past_key, past_value}) {
    if (quantized)
      node.set_type(past - 2, node.has_input(past) ? node.input(past).element_type() : ElementType::Unknown);
    if (!node.has_input(past)) continue;
    cache[2] = node.input(past_key).with_rank(4)[2];
    require_fit(node, past, cache, "the past");
  }
  require_count(node, last_keys, q[0], "seqlens_k");
  require_count(node, sinks, heads, "head_sink");

  // The past may be a buffer with room to spare, which the present then shares.
  const Dim total = node.input(total_length).integer();
  node.require(ge(total, 0), "total_sequence_length must not be negative");
  cache[2] = max(cache[2], total);
  node.set_shape(1, cache);
  node.set_shape(2, cache);
  const Shape scores = {q[0], heads, q[1], total};
  node.set_shape(3, scores);
  require_score_bias(node, score_bias, scores);
  require_rotation(node, head_size, total);
  limit_work(node, {scores, {head_size}});
}

Tensor rotated_heads(const KernelContext& node, const Tensor& heads, const CacheUse& use) {
  if (heads.size() == 0) return heads;
  const Sizes positions = use.positions(optional_tensor(node, gqa_input::position_ids), heads.shape()[2]);
  return converted(rotary_tables(node, gqa_input::cosines).apply(heads, positions), heads.element_type());
}

/// The filled part of the past, then the new keys or values, then zeros.
Tensor present_cache(const KernelContext& node, size_t past_input, const Tensor& fresh, const CacheUse& use) {
  Sizes shape = fresh.shape();
  const int64_t past_length = node.has_input(past_input) ? node.input(past_input).shape()[2] : 0;
  const Sizes starts = use.starts_behind(shape[2], past_length);
  shape[2] = std::max(past_length, use.total);
  Tensor cache(fresh.element_type(), shape);
  write_into_cache(cache, fresh, starts);
  for (int64_t head = 0; cache.size() > 0 && head < shape[0] * shape[1]; ++head) {
    const int64_t filled = starts[head / shape[1]];
    if (filled > 0)
      cache.copy_from(node.input(past_input), head * past_length * shape[3], head * shape[2] * shape[3],
                      filled * shape[3]);
  }
  return cache;
}

void run_group_query_attention(KernelContext& node) {
  using namespace gqa_input;
  if (has_quantized_cache(node)) node.fail("the reference kernel does not support a quantized cache");
  auto parts = grouped_heads(node);
  const Sizes shape = parts[query].shape();
  const CacheUse use(node.input(total_length), node.input(last_keys), shape[2]);
  if (node.flag("do_rotary")) {
    for (const size_t part : {query, key}) parts[part] = rotated_heads(node, parts[part], use);
  }
  for (const size_t part : {key, value}) {
    const Tensor cache = present_cache(node, past_key + part - key, parts[part], use);
    if (node.has_output(part)) node.output(part).copy_from(cache, 0, 0, cache.size());
    parts[part] = part_of(cache, 2, 0, use.total);
  }

  AttentionScores scores(parts[query], parts[key], score_scale(node));
  scores.soft_cap(node.attribute<float>("softcap"));
  if (node.has_input(score_bias)) scores.add_bias(node.input(score_bias));
  const Sizes starts = use.starts(shape[2]);
  const int64_t window = node.attribute<int64_t>("local_window_size");
  const bool causal = node.flag("causal");
  const auto visible = [&](int64_t batch, int64_t token) {
    const int64_t end = causal ? std::min(starts[batch] + token + 1, use.ends[batch]) : use.ends[batch];
    return AttentionScores::Visible{window < 0 ? 0 : end - window, end};
  };
  const bool gives_weights = node.attribute<int64_t>("qk_output") == 2;
  if (node.has_output(3) && !gives_weights) {
    scores.keep_only(visible, 0);
    node.output(3).assign(scores.tensor().to_vector<double>());
  }
  scores.keep_only(visible);
  const bool smooth = node.attribute<int64_t>("smooth_softmax") == 1;
  scores.softmax(node.has_input(sinks) ? node.input(sinks).to_vector<double>()
                                       : std::vector<double>(smooth ? shape[1] : 0));
  if (node.has_output(3) && gives_weights) node.output(3).assign(scores.tensor().to_vector<double>());
  node.output(0).assign(merge_heads(scores.weigh(parts[value])).to_vector<double>());
}

}  // namespace

void register_group_query_attention(Registry& registry) {
  define(registry, "GroupQueryAttention")
      .inputs(1, 14)
      .outputs(1, 4)
      .attributes({"num_heads", "kv_num_heads", "scale", "kv_cache_bit_width"})
      .attributes({"k_norm_epsilon", "q_norm_epsilon", "qk_norm_epsilon"})
      .attribute("causal", 1)
      .attribute("softcap", 0.0F)
      .attribute("local_window_size", -1)
      .attribute("smooth_softmax", -1)
      .attribute("do_rotary", 0)
      .attribute("rotary_interleaved", 0)
      .attribute("qk_output", 0)
      .attribute("k_quant_type", "NONE")
      .attribute("v_quant_type", "NONE")
      .size_inputs({gqa_input::total_length})
      .with<Extends>({{1, gqa_input::past_key}, {2, gqa_input::past_value}})
      .shape(infer_group_query_attention)
      .kernel(run_group_query_attention);
}

}  // namespace onnxray::ops::microsoft
