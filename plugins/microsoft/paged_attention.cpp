// PagedAttention: packed sequences attend to a cache of [pages, slots, heads, head size] that they all share. A table
// lists the pages of each sequence.

#include <fmt/format.h>

#include <algorithm>

#include "attention_steps.h"
#include "families.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/normalization.h"
#include "onnxray/opkit/work.h"
#include "packed_sequences.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace paged_input {
enum : size_t {
  query,
  key,
  value,
  key_cache,
  value_cache,
  token_bounds,
  past_lengths,
  page_table,
  cosines,
  sines,
  slots,
  sinks,
  query_gain,
  key_gain,
};
}

/// Whether there is one cache only, and the values are the leading part of the keys.
bool is_latent(const NodeContext& node) { return choice_of(node, "kv_cache_layout", {"SEPARATE", "LATENT"}) == 1; }

bool is_quantized(const NodeContext& node, size_t cache) {
  return node.attribute<std::string>(cache == paged_input::key_cache ? "k_quant_type" : "v_quant_type") != "NONE";
}

void infer_paged_attention(ShapeContext& node) {
  using namespace paged_input;
  node.require_same_type({query, key, value});
  const bool latent = is_latent(node);
  if (latent && (!node.has_input(key) || node.has_input(value) || node.has_input(value_cache) || node.has_output(2)))
    node.fail("a latent cache needs a key, and has no value or value_cache");
  if (!latent && node.has_input(key) != node.has_input(value)) node.fail("key and value go together");
  const size_t last_cache = latent ? key_cache : value_cache;
  for (size_t cache = key_cache; cache <= last_cache; ++cache)
    node.set_output(cache - 2, node.input(cache).element_type(), node.input(cache).with_rank(4).shape());

  const int64_t heads = count_attribute(node, "num_heads");
  const int64_t key_heads = count_attribute(node, "kv_num_heads");
  require_grouped_heads(node, heads, key_heads);
  const Shape& q = node.input(query).with_rank(2).shape();
  const Dim head_size = head_size_of(node, q[1], node.has_input(key) ? heads : heads + 2 * key_heads);
  for (const size_t part : {key, value}) require_fit(node, part, {q[0], key_heads * head_size}, "key or value");
  const Dim value_size = latent && node.flag("v_head_size") ? count_attribute(node, "v_head_size") : head_size;
  node.require(le(value_size, head_size), "v_head_size must be at most the head size");
  node.set_shape(0, {q[0], heads * value_size});

  const Shape& pages = node.input(key_cache).shape();
  for (size_t cache = key_cache; cache <= last_cache; ++cache) {
    const Dim width = is_quantized(node, cache) ? node.input(cache)[3] : head_size;
    require_fit(node, cache, {pages[0], pages[1], key_heads, width}, "a cache");
  }
  const Dim batch = packed_batch(node, token_bounds);
  require_fit(node, past_lengths, {batch}, "past_seqlens");
  const Shape& table = node.input(page_table).with_rank(2).shape();
  node.require_equal(table[0], batch, "the rows of block_table and the batch");
  require_fit(node, slots, {q[0]}, "slot_mapping");
  require_fit(node, sinks, {heads}, "head_sink");
  for (const size_t gain : {query_gain, key_gain}) require_fit(node, gain, {head_size}, "a norm's weight");
  const int64_t offset = node.flag("rotary_offset") ? count_attribute(node, "rotary_offset") : 0;
  if (node.flag("do_rotary")) require_rotary_tables(node, cosines, head_size - offset);
  limit_work(node, {q, {table[1], pages[1]}});
}

/// For each sequence, the slot in the cache of each of its past and new tokens; -1 where its page is not mapped.
std::vector<Sizes> sequence_slots(const KernelContext& node, const Sizes& bounds) {
  using namespace paged_input;
  const Sizes past = node.input(past_lengths).to_vector<int64_t>();
  const Sizes table = node.input(page_table).to_vector<int64_t>();
  const int64_t width = node.input(page_table).shape()[1];
  const int64_t pages = node.input(key_cache).shape()[0];
  const int64_t page_size = node.input(key_cache).shape()[1];
  std::vector<Sizes> all(past.size());
  for (size_t sequence = 0; sequence < past.size(); ++sequence) {
    const int64_t count = bounds[sequence + 1] - bounds[sequence];
    if (past[sequence] < 0 || past[sequence] > element_count(Sizes{width, page_size}) - count) {
      node.fail(fmt::format("past_seqlens has {}, but block_table has no room for that and {} new tokens",
                            past[sequence], count));
    }
    for (int64_t position = 0; position < past[sequence] + count; ++position) {
      const int64_t page = table[sequence * width + position / page_size];
      all[sequence].push_back(page >= 0 && page < pages ? page * page_size + position % page_size : -1);
    }
  }
  return all;
}

/// Queries or keys of [1, heads, tokens, head size], normalized and rotated.
Tensor prepared_heads(const KernelContext& node, const Tensor& heads, size_t gain, const Sizes& positions) {
  const Sizes& shape = heads.shape();
  auto values = heads.to_vector<double>();
  if (node.has_input(gain)) {
    normalize_rms(values, shape, 3, node.attribute<float>("qk_norm_epsilon"));
    scale_and_shift(values, shape, node.input(gain), nullptr);
  }
  Tensor result = Tensor::of(shape, values);
  if (!node.flag("do_rotary")) return result;
  const int64_t offset = node.attribute<int64_t>("rotary_offset");
  const int64_t rest = shape[3] - offset;
  const Tensor turned = rotary_tables(node, paged_input::cosines).apply(part_of(result, 3, offset, rest), positions);
  result.copy_rows(turned, {0, rest}, {offset, shape[3]}, rest, count_of(shape, 0, 3));
  return result;
}

/// A copy of the cache in which each new token of [1, heads, tokens, head size] is in its slot, unless that is -1.
Tensor updated_cache(const KernelContext& node, size_t input, const Tensor& fresh, const Sizes& targets) {
  Tensor cache = node.input(input).clone();
  const Tensor rows = converted(merge_heads(fresh), cache.element_type());
  const int64_t width = rows.shape()[2];
  for (int64_t token = 0; token < std::ssize(targets); ++token) {
    if (targets[token] < -1 || targets[token] >= count_of(cache.shape(), 0, 2))
      node.fail(fmt::format("slot_mapping has {}, which is no slot of the cache", targets[token]));
    if (targets[token] >= 0) cache.copy_from(rows, token * width, targets[token] * width, width);
  }
  return cache;
}

/// What a cache holds in these slots, as [1, heads, slots, head size].
Tensor read_slots(const Tensor& cache, const Sizes& slots) {
  const int64_t width = count_of(cache.shape(), 2, 4);
  Tensor rows(cache.element_type(), {1, std::ssize(slots), width});
  for (int64_t at = 0; at < std::ssize(slots); ++at) {
    if (slots[at] >= 0) rows.copy_from(cache, slots[at] * width, at * width, width);
  }
  return split_heads(rows, cache.shape()[2]);
}

std::vector<double> attend(const KernelContext& node, const Tensor& queries, const Tensor& keys, const Tensor& values,
                           const Sizes& slots) {
  AttentionScores scores(queries, keys, score_scale(node));
  scores.soft_cap(node.attribute<float>("softcap"));
  std::vector<bool> is_mapped;
  for (const int64_t slot : slots) is_mapped.push_back(slot >= 0);
  const int64_t total = std::ssize(slots);
  scores.add_bias(Tensor::of<bool>({total}, is_mapped));
  const int64_t window = node.attribute<int64_t>("local_window_size");
  const bool causal = node.flag("is_causal");
  scores.keep_only([&](int64_t /*batch*/, int64_t token) {
    const int64_t end = total - queries.shape()[2] + token + 1;
    return AttentionScores::Visible{window > 0 ? end - window : 0, causal ? end : total};
  });
  const Tensor* sinks = optional_tensor(node, paged_input::sinks);
  scores.softmax(sinks != nullptr ? sinks->to_vector<double>() : std::vector<double>());
  return merge_heads(scores.weigh(values)).to_vector<double>();
}

void run_paged_attention(KernelContext& node) {
  using namespace paged_input;
  if (is_quantized(node, key_cache) || is_quantized(node, value_cache))
    node.fail("the reference kernel does not support a quantized cache");
  const Sizes bounds = packed_bounds(node, token_bounds, node.input(query).shape()[0]);
  const std::vector<Sizes> sequences = sequence_slots(node, bounds);
  Sizes positions;
  Sizes targets;
  for (size_t at = 0; at < sequences.size(); ++at) {
    const int64_t total = std::ssize(sequences[at]);
    for (int64_t position = total - (bounds[at + 1] - bounds[at]); position < total; ++position) {
      positions.push_back(position);
      targets.push_back(sequences[at][position]);
    }
  }
  if (node.has_input(slots)) targets = node.input(slots).to_vector<int64_t>();

  const auto parts = grouped_heads(node);
  const Tensor queries = prepared_heads(node, parts[query], query_gain, positions);
  const Tensor keys = updated_cache(node, key_cache, prepared_heads(node, parts[key], key_gain, positions), targets);
  const int64_t value_size = node.output(0).shape()[1] / queries.shape()[1];
  const Tensor values =
      is_latent(node) ? part_of(keys, 3, 0, value_size) : updated_cache(node, value_cache, parts[value], targets);
  std::vector<double> results;
  for (size_t at = 0; at < sequences.size(); ++at) {
    const Sizes& own = sequences[at];
    const auto rows = attend(node, part_of(queries, 2, bounds[at], bounds[at + 1] - bounds[at]), read_slots(keys, own),
                             read_slots(values, own), own);
    results.insert(results.end(), rows.begin(), rows.end());
  }
  node.output(0).assign(results);
  store(node, 1, keys.to_vector<double>());
  store(node, 2, values.to_vector<double>());
}

}  // namespace

void register_paged_attention(Registry& registry) {
  define(registry, "PagedAttention")
      .inputs(1, 17)
      .outputs(1, 3)
      .attributes({"num_heads", "kv_num_heads", "scale", "k_cache_dtype", "v_cache_dtype"})
      .attribute("do_rotary", 0)
      .attribute("is_causal", 1)
      .attribute("k_quant_type", "NONE")
      .attribute("kv_cache_layout", "SEPARATE")
      .attribute("local_window_size", -1)
      .attribute("qk_norm_epsilon", 1e-6F)
      .attribute("rotary_interleaved", 0)
      .attribute("rotary_offset", 0)
      .attribute("softcap", 0.0F)
      .attribute("v_head_size", 0)
      .attribute("v_quant_type", "NONE")
      // Without outputs for the caches, ONNX Runtime changes the inputs, so that runs depend on each other.
      .deterministic([](const NodeContext& node) { return node.has_output(1); })
      .may_overwrite(1, {paged_input::key_cache})
      .may_overwrite(2, {paged_input::value_cache})
      .shape(infer_paged_attention)
      .kernel(run_paged_attention);
}

}  // namespace onnxray::ops::microsoft
