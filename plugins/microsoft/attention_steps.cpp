#include "attention_steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/opkit/indexing.h"
#include "steps.h"

namespace onnxray::ops::microsoft {

OperatorBuilder with_masking_attributes(OperatorBuilder definition) {
  return definition.attribute("unidirectional", 0)
      .attribute("mask_filter_value", -10000.0F)
      .attributes({"num_heads", "scale"});
}

void require_padding_mask(ShapeContext& node, size_t input, const Shape& scores) {
  if (!node.has_input(input) || !node.input(input).has_rank()) return;
  const Shape& mask = node.input(input).shape();
  const Dim& batch = scores[0];
  switch (mask.size()) {
    case 1:
      return node.require(eq(mask[0], batch) || eq(mask[0], 2 * batch) || eq(mask[0], 3 * batch + 2),
                          "a mask of lengths must have batch, 2 * batch or 3 * batch + 2 elements");
    case 2: return node.require_broadcastable(mask, {batch, scores[3]}, "the mask");
    case 3: return require_fit(node, input, {batch, scores[2], scores[3]}, "the mask");
    case 4:
      require_fit(node, input, {batch, 1, mask[3], mask[3]}, "the mask");
      node.require(le(scores[2], scores[3]), "a square mask needs a key for each query");
      return node.require(ge(mask[3], scores[3]), "the mask must cover all keys");
    default: node.fail(fmt::format("the mask has rank {}; it must have from 1 to 4 axes", mask.size()));
  }
}

void require_score_bias(ShapeContext& node, size_t input, const Shape& scores) {
  if (!node.has_input(input)) return;
  const Shape& bias = node.input(input).with_rank(4).shape();
  node.require_broadcastable({bias[0], bias[1]}, {scores[0], scores[1]}, "the attention bias");
  node.require_equal(bias[2], scores[2], "the attention bias's rows and the queries");
  node.require_equal(bias[3], scores[3], "the attention bias's columns and the keys");
}

void require_rotary_tables(ShapeContext& node, size_t cosines, const Dim& head_size) {
  const Dim pairs = node.input(cosines).with_rank(2)[1];
  node.require_equal(node.input(cosines + 1).with_rank(2)[1], pairs, "the widths of sin_cache and cos_cache");
  node.require(le(2 * pairs, head_size), "the rotary tables must be at most half as wide as a head");
}

Rotary rotary_tables(const KernelContext& node, size_t cosines) {
  const Tensor& cos = node.input(cosines);
  const Tensor& sin = node.input(cosines + 1);
  const int64_t rows = std::min(cos.shape()[0], sin.shape()[0]);
  return {part_of(cos, 0, 0, rows), part_of(sin, 0, 0, rows), cos.shape()[1], node.flag("rotary_interleaved")};
}

std::array<Tensor, 3> grouped_heads(const KernelContext& node) {
  const int64_t heads = node.attribute<int64_t>("num_heads");
  const int64_t key_heads = node.attribute<int64_t>("kv_num_heads");
  const auto split = [&](size_t input, int64_t count) {
    const Tensor& own = node.input(input);
    return split_heads(own.rank() == 3 ? own : own.reshaped({1, own.shape()[0], own.shape()[1]}), count);
  };
  if (node.has_input(1)) return {split(0, heads), split(1, key_heads), split(node.has_input(2) ? 2 : 1, key_heads)};
  const Tensor all = split(0, heads + 2 * key_heads);
  return {part_of(all, 1, 0, heads), part_of(all, 1, heads, key_heads), part_of(all, 1, heads + key_heads, key_heads)};
}

std::optional<double> score_scale(const NodeContext& node) {
  const float scale = node.attribute<float>("scale", 0);
  return scale == 0 ? std::nullopt : std::optional<double>(scale);
}

void mask_scores(AttentionScores& scores, const KernelContext& node, size_t mask, size_t bias, int64_t past) {
  const Sizes& shape = scores.tensor().shape();
  if (node.has_input(mask) && !is_ignored_mask(node.input(mask).shape())) {
    const PaddingMask padding(node.input(mask), shape);
    const double penalty = node.attribute<float>("mask_filter_value");
    double* next = scores.tensor().mutable_data<double>().data();
    for_each_index(shape, [&](const Sizes& at) { *next++ += padding.shows(at[0], at[2], at[3]) ? 0 : penalty; });
  }
  if (node.has_input(bias)) scores.add_bias(node.input(bias));
  if (node.flag("unidirectional")) {
    scores.keep_only(
        [&](int64_t /*batch*/, int64_t query) {
          return AttentionScores::Visible{0, query + 1 == shape[2] ? shape[3] : past + query + 1};
        },
        std::numeric_limits<float>::lowest());
  }
}

void write_into_cache(Tensor cache, const Tensor& fresh, const Sizes& starts) {
  const Sizes& shape = cache.shape();
  const int64_t count = fresh.shape()[2];
  for (const int64_t start : starts) {
    if (start < 0 || start > shape[2] - count) {
      throw Error(fmt::format("{} new keys after {} past ones do not fit a cache of {}", count, start, shape[2]));
    }
  }
  if (fresh.size() == 0) return;
  for (int64_t head = 0; head < shape[0] * shape[1]; ++head) {
    cache.copy_from(fresh, head * count * shape[3], (head * shape[2] + starts[head / shape[1]]) * shape[3],
                    count * shape[3]);
  }
}

Tensor converted(const Tensor& tensor, ElementType type) {
  Tensor result(type, tensor.shape());
  result.assign(tensor.to_vector<double>());
  return result;
}

}  // namespace onnxray::ops::microsoft
