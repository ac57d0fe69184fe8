// Attention and QAttention: self-attention that projects its own queries, keys and values.

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "attention_steps.h"
#include "families.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/work.h"
#include "onnxray/stream.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

/// Where an operator has these inputs; `Operator::many` if it has none.
struct AttentionInputs {
  size_t mask;
  size_t past;
  size_t score_bias;
  size_t past_length;
};
constexpr AttentionInputs float_attention{.mask = 3, .past = 4, .score_bias = 5, .past_length = 6};
constexpr AttentionInputs quantized_attention{
    .mask = 5, .past = 8, .score_bias = Operator::many, .past_length = Operator::many};

bool shares_buffer(const NodeContext& node, const AttentionInputs& at) {
  return node.flag("past_present_share_buffer") && node.has_input(at.past) && node.has_input(at.past_length);
}

/// The hidden sizes of the queries, keys and values.
std::array<Dim, 3> projected_widths(ShapeContext& node, const Dim& columns) {
  const auto given = node.attribute<Sizes>("qkv_hidden_sizes", {});
  if (given.empty()) {
    node.require(divisible(columns, 3), "the weights' columns must split into queries, keys and values");
    const Dim third = floor_div(columns, 3);
    return {third, third, third};
  }
  if (given.size() != 3 || given[0] != given[1] || given[0] < 0 || given[2] < 0 || given[0] > INT32_MAX ||
      given[2] > INT32_MAX) {
    node.fail("qkv_hidden_sizes must be three sizes, of which the first two are equal");
  }
  node.require_equal(columns, given[0] + given[1] + given[2], "the weights' columns and the sum of qkv_hidden_sizes");
  return {given[0], given[1], given[2]};
}

void infer_self_attention(ShapeContext& node, const AttentionInputs& at) {
  const int64_t heads = count_attribute(node, "num_heads");
  const Shape& x = node.input(0).with_rank(3).shape();
  const Shape& w = node.input(1).with_rank(2).shape();
  node.require_equal(x[2], w[0], "the input's hidden size and the weights' rows");
  require_fit(node, 2, {w[1]}, "the bias");
  const auto widths = projected_widths(node, w[1]);
  const Dim head_size = head_size_of(node, widths[1], heads);
  head_size_of(node, widths[2], heads);
  if (node.has_input(at.past) || node.has_output(1)) {
    node.require_equal(widths[1], widths[2], "the hidden sizes of the keys and values in one cache");
  }

  Dim total = x[1];
  Dim capacity = total;
  if (node.has_input(at.past)) {
    const Dim past = node.input(at.past).with_rank(5)[3];
    require_fit(node, at.past, {2, x[0], heads, past, head_size}, "the past");
    total += shares_buffer(node, at) ? node.input(at.past_length).integer() : past;
    capacity = shares_buffer(node, at) ? past : total;
  }
  const Shape scores = {x[0], heads, x[1], total};
  require_padding_mask(node, at.mask, scores);
  require_score_bias(node, at.score_bias, scores);
  node.set_shape(0, {x[0], x[1], widths[2]});
  node.set_shape(1, {2, x[0], heads, capacity, head_size});
  limit_work(node, {scores, {w[1]}});
}

/// Turns each head by the usual angles of a rotary embedding, for tokens that follow `past` others.
Tensor rotated_by_position(const KernelContext& node, const Tensor& heads, int64_t past) {
  const Sizes& shape = heads.shape();
  const int64_t given = node.attribute<int64_t>("rotary_embedding_dim", 0);
  if (given < 0 || given > shape[3])
    node.fail(fmt::format("rotary_embedding_dim is {}, but a head has {} elements", given, shape[3]));
  if (heads.size() == 0) return heads;
  const int64_t pairs = (given > 0 ? given : shape[3]) / 2;
  std::vector<double> cosines;
  std::vector<double> sines;
  for_each_index({shape[2], pairs}, [&](const Sizes& at) {
    const double angle =
        static_cast<double>(past + at[0]) * std::pow(1e-4, static_cast<double>(at[1]) / static_cast<double>(pairs));
    cosines.push_back(std::cos(angle));
    sines.push_back(std::sin(angle));
  });
  const Rotary rotary{Tensor::of({shape[2], pairs}, cosines), Tensor::of({shape[2], pairs}, sines), pairs, false};
  return rotary.apply(heads, strided_offsets({shape[0], shape[2]}, {0, 1}));
}

/// The outputs, from the real numbers of the input and of the weights.
void run_self_attention(KernelContext& node, const AttentionInputs& at, const std::vector<double>& x,
                        const std::vector<double>& w) {
  const int64_t heads = node.attribute<int64_t>("num_heads");
  const Sizes& shape = node.input(0).shape();
  const int64_t columns = node.input(1).shape()[1];
  Tensor output = node.output(0);
  auto projected = matmul(x, shape, w, node.input(1).shape());
  add_repeated(projected, node, 2);
  const Tensor all = Tensor::of({shape[0], shape[1], columns}, projected);
  const int64_t width = (columns - output.shape()[2]) / 2;
  Tensor query = split_heads(part_of(all, 2, 0, width), heads);
  std::array cached = {split_heads(part_of(all, 2, width, width), heads),
                       split_heads(part_of(all, 2, 2 * width, output.shape()[2]), heads)};

  int64_t past = node.has_input(at.past) ? node.input(at.past).shape()[3] : 0;
  if (shares_buffer(node, at)) {
    const auto filled = node.input(at.past_length).item<int64_t>();
    if (filled < 0 || filled > past)
      node.fail(fmt::format("past_sequence_length is {}, but the cache holds {}", filled, past));
    past = filled;
  }
  if (node.flag("do_rotary")) {
    query = rotated_by_position(node, query, past);
    cached[0] = rotated_by_position(node, cached[0], past);
  }
  for (int64_t half = 0; half < 2; ++half) {
    Tensor cache = cached[half];
    if (node.has_input(at.past)) {
      const Sizes& both = node.input(at.past).shape();
      cache = converted(part_of(node.input(at.past), 0, half, 1), ElementType::Double)
                  .reshaped({both.begin() + 1, both.end()});
      if (shares_buffer(node, at)) {
        write_into_cache(cache, cached[half], Sizes(shape[0], past));
      } else {
        cache = append_to_cache(cache, cached[half]);
      }
    }
    if (node.has_output(1))
      node.output(1).copy_from(converted(cache, output.element_type()), 0, half * cache.size(), cache.size());
    cached[half] = part_of(cache, 2, 0, past + shape[1]);
  }

  AttentionScores scores(query, cached[0], score_scale(node));
  mask_scores(scores, node, at.mask, at.score_bias, past);
  scores.softmax();
  output.assign(merge_heads(scores.weigh(cached[1])).to_vector<double>());
}

void infer_float_attention(ShapeContext& node) {
  node.require_same_type({0, 1, 2, float_attention.past, float_attention.score_bias});
  infer_self_attention(node, float_attention);
}

void run_float_attention(KernelContext& node) {
  run_self_attention(node, float_attention, node.input(0).to_vector<double>(), node.input(1).to_vector<double>());
}

void infer_quantized_attention(ShapeContext& node) {
  node.require_same_type({2, 3, 4, quantized_attention.past});
  require_per_tensor(node, {3, 6});
  const Shape& w = node.input(1).with_rank(2).shape();
  for (const size_t parameter : {4, 7}) require_quantization_parameter(node, parameter, w, {});
  infer_self_attention(node, quantized_attention);
}

void run_quantized_attention(KernelContext& node) {
  run_self_attention(node, quantized_attention, dequantize(node.input(0), node.input(3), optional_tensor(node, 6)),
                     dequantize(node.input(1), node.input(4), optional_tensor(node, 7)));
}

}  // namespace

void register_attention(Registry& registry) {
  const auto attention = [&](std::string_view name, const AttentionInputs& at) {
    return with_masking_attributes(define(registry, name))
        .with<Extends>({{1, at.past}})
        .outputs(1, 2)
        .attribute("do_rotary", 0)
        .attribute("past_present_share_buffer", 0);
  };
  attention("Attention", float_attention)
      .inputs(2, 7)
      .attributes({"qkv_hidden_sizes", "rotary_embedding_dim"})
      .shape(infer_float_attention)
      .kernel(run_float_attention);
  attention("QAttention", quantized_attention)
      .inputs(5, 9)
      .typed_like(2)
      .shape(infer_quantized_attention)
      .kernel(run_quantized_attention);
}

}  // namespace onnxray::ops::microsoft
