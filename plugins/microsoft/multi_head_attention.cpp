// MultiHeadAttention. Queries are [batch, length, hidden]; so are keys and values, unless they come split into heads
// already, or packed as [batch, length, heads, 2 or 3, head size] with each other or with the queries.
// DecoderMaskedMultiHeadAttention is the same for one new token. It packs all three as [batch, 1, 3 * hidden].

#include <fmt/format.h>

#include <array>

#include "attention_steps.h"
#include "families.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/work.h"
#include "onnxray/stream.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace mha_input {
enum : size_t { query, key, value, beams = 9 };
}

/// The positions of the other inputs.
struct AttentionForm {
  size_t bias;
  size_t mask;
  size_t score_bias;
  size_t past_key;
  size_t past_value;
  size_t past_length;
  bool is_decoder;
};
constexpr AttentionForm general_form = {3, 4, 5, 6, 7, 8, false};
constexpr AttentionForm decoder_form = {10, 3, 4, 5, 6, 7, true};

/// The shapes of the queries, keys and values as [batch, heads, length, head size].
std::array<Shape, 3> head_shapes(ShapeContext& node, int64_t heads, bool is_decoder) {
  using namespace mha_input;
  const auto unpack = [&](size_t input, int64_t parts) -> Shape {
    const Shape& packed = node.input(input).with_rank(5).shape();
    require_fit(node, input, {packed[0], packed[1], heads, parts, packed[4]}, "the packed input");
    return {packed[0], heads, packed[1], packed[4]};
  };
  const auto split = [&](const Shape& own) -> Shape {
    if (own.size() == 4)
      return {own[0], node.require_equal(own[1], heads, "the input's heads and num_heads"), own[2], own[3]};
    if (own.size() != 3) node.fail(fmt::format("keys and values must have rank 3 or 4, but have {}", own.size()));
    return {own[0], heads, own[1], head_size_of(node, own[2], heads)};
  };
  if (!node.has_input(key)) {
    Shape all = is_decoder ? split(node.input(query).with_rank(3).shape()) : unpack(query, 3);
    if (is_decoder) all[3] = head_size_of(node, all[3], 3);
    return {all, all, all};
  }
  const Shape queries = split(node.input(query).with_rank(3).shape());
  if (!node.has_input(value)) {
    const Shape both = unpack(key, 2);
    return {queries, both, both};
  }
  node.set_shape(0, {queries[0], queries[2], Dim::unknown()});
  const size_t rank = node.input(node.input(key).has_rank() ? key : value).rank();
  return {queries, split(node.input(key).with_rank(rank).shape()), split(node.input(value).with_rank(rank).shape())};
}

void infer_multi_head_attention(ShapeContext& node, const AttentionForm& form) {
  using namespace mha_input;
  const auto [bias, mask, score_bias, past_key, past_value, past_length, is_decoder] = form;
  node.require_same_type({query, key, value, bias, score_bias, past_key, past_value});
  if (node.has_output(3)) {
    // No input or attribute gives the type of qk: the model's declaration does.
    const ElementType declared = node.node().output(3)->declared_type().element_type;
    if (is_floating(declared)) node.set_type(3, declared);
  }
  if (node.has_input(past_key) != node.has_input(past_value)) node.fail("past_key and past_value go together");
  const int64_t heads = count_attribute(node, "num_heads");
  const auto [q, k, v] = head_shapes(node, heads, is_decoder);
  if (is_decoder) node.require_equal(q[2], 1, "the number of new tokens and 1");
  const Dim batch = node.require_equal(node.require_equal(q[0], k[0], "the batches of the queries and keys"), v[0],
                                       "the batches of the queries and values");
  node.require_equal(q[3], k[3], "the head sizes of the queries and keys");
  require_fit(node, bias, {heads * (2 * q[3] + v[3])}, "the bias");

  Dim total = node.require_equal(k[2], v[2], "the lengths of the keys and values");
  Dim capacity = total;
  if (node.has_input(past_key)) {
    const Dim past = node.input(past_key).with_rank(4)[2];
    require_fit(node, past_key, {batch, heads, past, k[3]}, "past_key");
    require_fit(node, past_value, {batch, heads, past, v[3]}, "past_value");
    total += node.has_input(past_length) ? node.input(past_length).integer() : past;
    capacity = node.has_input(past_length) ? past : total;
  }
  if (node.has_input(beams)) {
    const Shape& sources = node.input(beams).with_rank(3).shape();
    node.require_equal(sources[0] * sources[1], batch, "the beams of cache_indirection and the batch");
  }
  const Shape scores = {batch, heads, q[2], total};
  require_padding_mask(node, mask, scores);
  require_score_bias(node, score_bias, scores);
  node.set_shape(0, {batch, q[2], heads * v[3]});
  node.set_shape(1, {batch, heads, capacity, k[3]});
  node.set_shape(2, {batch, heads, capacity, v[3]});
  node.set_shape(3, scores);
  limit_work(node, {scores, {max(q[3], v[3])}});
}

/// The queries (0), keys (1) or values (2) with their bias, as doubles split into heads.
Tensor biased_heads(const KernelContext& node, size_t part, int64_t heads, size_t bias_input, int64_t& bias_start) {
  size_t input = part;
  while (!node.has_input(input)) --input;
  if (!node.has_input(mha_input::key)) input = mha_input::query;
  Tensor own = node.input(input);
  if (own.rank() == 4) return converted(own, ElementType::Double);  // projected before, with their bias
  if (own.rank() == 5) {
    const Sizes packed = own.shape();
    own = part_of(own, 3, static_cast<int64_t>(part - input), 1).reshaped({packed[0], packed[1], heads * packed[4]});
  } else if (!node.has_input(mha_input::key)) {
    const int64_t hidden = own.shape()[2] / 3;
    own = part_of(own, 2, static_cast<int64_t>(part) * hidden, hidden);
  }
  auto values = own.to_vector<double>();
  const int64_t width = own.shape()[2];
  if (node.has_input(bias_input)) {
    const auto bias = part_of(node.input(bias_input), 0, bias_start, width).to_vector<double>();
    for (size_t at = 0; at < values.size(); ++at) values[at] += bias[at % width];
    bias_start += width;
  }
  return split_heads(Tensor::of(own.shape(), values), heads);
}

/// The cache as each beam sees it: every past token comes from the beam that cache_indirection names.
Tensor traced_through_beams(const KernelContext& node, const Tensor& cache, int64_t past) {
  const Tensor& table = node.input(mha_input::beams);
  const int64_t width = table.shape()[1];
  if (past > table.shape()[2]) node.fail("cache_indirection is shorter than the past");
  const Sizes sources = table.to_vector<int64_t>();
  const Sizes& shape = cache.shape();
  const Sizes strides = strides_of(shape);
  Tensor traced = cache.clone();
  for_each_index({shape[0], shape[1], past}, [&](const Sizes& at) {
    const int64_t beam = sources[at[0] * table.shape()[2] + at[2]];
    if (beam < 0 || beam >= width)
      node.fail(fmt::format("cache_indirection has {}, but there are {} beams", beam, width));
    traced.copy_from(cache, offset_of({at[0] / width * width + beam, at[1], at[2]}, strides), offset_of(at, strides),
                     shape[3]);
  });
  return traced;
}

void run_multi_head_attention(KernelContext& node, const AttentionForm& form) {
  using namespace mha_input;
  const size_t past_key = form.past_key;
  const size_t past_length = form.past_length;
  const int64_t heads = node.attribute<int64_t>("num_heads");
  int64_t bias_start = 0;
  std::array<Tensor, 3> parts;
  for (const size_t part : {query, key, value}) parts[part] = biased_heads(node, part, heads, form.bias, bias_start);

  int64_t past = 0;
  if (node.has_input(past_key)) {
    past = node.has_input(past_length) ? node.input(past_length).item<int64_t>() : node.input(past_key).shape()[2];
  }
  for (const size_t part : {key, value}) {
    Tensor cache = parts[part];
    if (node.has_input(past_key)) {
      cache = converted(node.input(past_key + part - key), ElementType::Double);
      if (past < 0 || past > cache.shape()[2] - (node.has_input(past_length) ? parts[part].shape()[2] : 0)) {
        node.fail(fmt::format("past_sequence_length is {}, but the cache holds {} with the new keys", past,
                              cache.shape()[2]));
      }
      if (node.has_input(past_length)) {
        write_into_cache(cache, parts[part], Sizes(cache.shape()[0], past));
      } else {
        cache = append_to_cache(cache, parts[part]);
      }
    }
    if (node.has_output(part)) node.output(part).assign(cache.to_vector<double>());
    if (node.has_input(beams)) cache = traced_through_beams(node, cache, past);
    parts[part] = part_of(cache, 2, 0, past + parts[part].shape()[2]);
  }

  AttentionScores scores(parts[query], parts[key], score_scale(node));
  mask_scores(scores, node, form.mask, form.score_bias, past);
  if (node.has_output(3)) node.output(3).assign(scores.tensor().to_vector<double>());
  scores.softmax();
  node.output(0).assign(merge_heads(scores.weigh(parts[value])).to_vector<double>());
}

}  // namespace

void register_multi_head_attention(Registry& registry) {
  const auto attention = [&](std::string_view name, const AttentionForm& form) {
    return with_masking_attributes(define(registry, name))
        .outputs(1, 4)
        .with<Extends>({{1, form.past_key}, {2, form.past_value}})
        .shape([form](ShapeContext& node) { infer_multi_head_attention(node, form); })
        .kernel([form](KernelContext& node) { run_multi_head_attention(node, form); });
  };
  attention("MultiHeadAttention", general_form).inputs(1, 10);
  attention("DecoderMaskedMultiHeadAttention", decoder_form)
      .inputs(1, 11)
      .attributes({"output_qk", "past_present_share_buffer"});
}

}  // namespace onnxray::ops::microsoft
