// SparseAttention: causal attention over a cache of a fixed size, in which each head sees only some blocks of keys.

#include <fmt/format.h>

#include <algorithm>

#include "attention_steps.h"
#include "families.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace sparse_input {
enum : size_t { query, key, value, past_key, past_value, row_starts, columns, total_length, lengths, cosines, sines };
}

void infer_sparse_attention(ShapeContext& node) {
  using namespace sparse_input;
  node.require_same_type({query, key, value, past_key, past_value});
  if (node.has_input(key) != node.has_input(value)) node.fail("key and value go together");
  const int64_t heads = count_attribute(node, "num_heads");
  const int64_t key_heads = count_attribute(node, "kv_num_heads");
  require_grouped_heads(node, heads, key_heads);
  const Shape& q = node.input(query).with_rank(3).shape();
  const Dim head_size = head_size_of(node, q[2], node.has_input(key) ? heads : heads + 2 * key_heads);
  for (const size_t part : {key, value}) require_fit(node, part, {q[0], q[1], key_heads * head_size}, "key or value");
  node.set_shape(0, {q[0], q[1], heads * head_size});

  const Shape cache = {q[0], key_heads, node.input(past_key).with_rank(4)[2], head_size};
  for (const size_t part : {key, value}) {
    require_fit(node, past_key + part - key, cache, "the past");
    node.set_shape(part, cache);
  }
  const Dim layouts = node.input(row_starts).with_rank(2)[0];
  node.require(ge(layouts, 1), "there must be a layout of blocks");
  node.require_equal(node.input(columns).with_rank(2)[0], layouts, "the layouts of the rows and of the columns");
  require_count(node, total_length, 1, "total_sequence_length");
  require_count(node, lengths, q[0], "key_total_sequence_lengths");
  if (node.flag("do_rotary")) require_rotary_tables(node, cosines, head_size);
  limit_work(node, {cache, {heads, q[1]}});
}

/// Bools in the shape of the scores: whether a head's layout lists a key's block in the row of the query's block.
Tensor block_mask(const KernelContext& node, const Sizes& scores, const Sizes& starts) {
  using namespace sparse_input;
  const int64_t block = count_attribute(node, "sparse_block_size");
  const Sizes& table = node.input(row_starts).shape();
  const int64_t capacity = node.input(columns).shape()[1];
  const Sizes bounds = node.input(row_starts).to_vector<int64_t>();
  const Sizes listed = node.input(columns).to_vector<int64_t>();
  Tensor mask(ElementType::Bool, scores);
  bool* next = mask.mutable_data<bool>().data();
  for_each_index({scores[0], scores[1], scores[2]}, [&](const Sizes& at) {
    const int64_t layout = at[1] % table[0];
    const int64_t row = (starts[at[0]] + at[2]) / block;
    if (row + 1 >= table[1]) node.fail(fmt::format("block_row_indices has no row {}", row));
    const int64_t first = bounds[layout * table[1] + row];
    const int64_t end = bounds[layout * table[1] + row + 1];
    if (first < 0 || first > end || end > capacity) node.fail("block_row_indices points outside block_col_indices");
    const auto seen = std::span(listed).subspan(layout * capacity + first, end - first);
    for (int64_t position = 0; position < scores[3]; ++position)
      *next++ = std::ranges::count(seen, position / block) > 0;
  });
  return mask;
}

void run_sparse_attention(KernelContext& node) {
  using namespace sparse_input;
  auto parts = grouped_heads(node);
  const int64_t count = parts[query].shape()[2];
  const int64_t capacity = node.input(past_key).shape()[2];
  // A prompt starts at 0 and is padded at its end.
  const bool is_prompt = node.input(total_length).item<int64_t>() == count;
  const Sizes ends = node.input(lengths).to_vector<int64_t>();
  Sizes starts;
  Sizes positions;
  int64_t filled = 0;
  for (const int64_t end : ends) {
    if (end < (is_prompt ? 0 : count) || end > capacity) {
      node.fail(fmt::format("key_total_sequence_lengths has {}, which does not fit {} new tokens and a cache of {}",
                            end, count, capacity));
    }
    starts.push_back(is_prompt ? 0 : end - count);
    filled = std::max(filled, end);
    for (int64_t token = 0; token < count; ++token) positions.push_back(starts.back() + token);
  }
  if (node.flag("do_rotary")) {
    for (const size_t part : {query, key}) parts[part] = rotary_tables(node, cosines).apply(parts[part], positions);
  }
  for (const size_t part : {key, value}) {
    const Tensor cache = node.input(past_key + part - key).clone();
    write_into_cache(cache, converted(parts[part], cache.element_type()), starts);
    parts[part] = cache;
  }

  AttentionScores scores(parts[query], part_of(parts[key], 2, 0, filled), score_scale(node));
  scores.add_bias(block_mask(node, scores.tensor().shape(), starts));
  scores.keep_only([&](int64_t batch, int64_t token) {
    return AttentionScores::Visible{0, std::min(starts[batch] + token + 1, ends[batch])};
  });
  scores.softmax();
  node.output(0).assign(merge_heads(scores.weigh(part_of(parts[value], 2, 0, filled))).to_vector<double>());
  for (const size_t part : {key, value}) store(node, part, parts[part].to_vector<double>());
}

}  // namespace

void register_sparse_attention(Registry& registry) {
  define(registry, "SparseAttention")
      .inputs(1, 11)
      .outputs(1, 3)
      .attributes({"num_heads", "kv_num_heads", "scale", "sparse_block_size"})
      .attribute("do_rotary", 0)
      .attribute("rotary_interleaved", 0)
      .may_overwrite(1, {sparse_input::past_key})
      .may_overwrite(2, {sparse_input::past_value})
      .shape(infer_sparse_attention)
      .kernel(run_sparse_attention);
}

}  // namespace onnxray::ops::microsoft
