#include "onnxray/opkit/attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

constexpr double hidden_score = -std::numeric_limits<double>::infinity();

/// Positions and windows are cut to this, so that their sums cannot overflow.
constexpr int64_t farthest_key = int64_t{1} << 60;

/// How many keys a query sees on one side of its own position.
int64_t window_side(const NodeContext& node, std::string_view name) {
  const auto size = node.attribute<int64_t>(name, -1);
  if (size < -1) node.fail(fmt::format("{} is {}; it must be -1 or more", name, size));
  return size < 0 ? 4 * farthest_key : std::min(size, farthest_key);
}

/// Which matrix of keys or values serves row `row` of the scores.
int64_t serving_head(const Sizes& scores, int64_t row, int64_t key_heads) {
  return row / scores[2] / (scores[1] / key_heads);
}

/// Calls `visit(row number, row)` for the scores of each query.
void for_each_query(Tensor& scores, const std::function<void(int64_t, std::span<double>)>& visit) {
  const int64_t keys = scores.shape()[3];
  const auto all = scores.mutable_data<double>();
  for (int64_t row = 0; row * keys < scores.size(); ++row) visit(row, all.subspan(row * keys, keys));
}

}  // namespace

Dim head_size_of(ShapeContext& node, const Dim& hidden, int64_t heads) {
  if (heads < 1) node.fail(fmt::format("the number of heads is {}; it must be positive", heads));
  node.require(divisible(hidden, heads), "the number of heads must divide the hidden size");
  return floor_div(hidden, heads);
}

void require_grouped_heads(ShapeContext& node, const Dim& query_heads, const Dim& key_heads) {
  node.require(ge(key_heads, 1), "the keys must have a head");
  if (query_heads == key_heads) return;
  node.require(divisible(query_heads, key_heads), "the keys' heads must divide the queries' heads");
}

PaddingMask::PaddingMask(const Tensor& mask, const Sizes& scores)
    : numbers_(mask.to_vector<int64_t>()),
      strides_(broadcast_strides(mask.shape(), mask.rank())),
      starts_(mask.shape()[0] == 2 * scores[0] ? scores[0] : 0),
      query_stride_(mask.rank() <= 2 ? 0 : strides_[mask.rank() - 2]),
      first_row_(mask.rank() == 4 ? scores[3] - scores[2] : 0) {}

Tensor split_heads(const Tensor& packed, int64_t heads) {
  const Sizes& shape = packed.shape();
  return transposed(packed.reshaped({shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

Tensor merge_heads(const Tensor& split) {
  const Sizes& shape = split.shape();
  return transposed(split, {0, 2, 1, 3}).reshaped({shape[0], shape[2], element_count(Sizes{shape[1], shape[3]})});
}

Tensor append_to_cache(const Tensor& past, const Tensor& fresh) {
  Sizes shape = fresh.shape();
  shape[2] += past.shape()[2];
  Tensor cache(fresh.element_type(), shape);
  if (cache.size() == 0) return cache;
  const int64_t old_count = count_of(past.shape(), 2, 4);
  const int64_t new_count = count_of(fresh.shape(), 2, 4);
  for (int64_t head = 0; head < shape[0] * shape[1]; ++head) {
    cache.copy_from(past, head * old_count, head * (old_count + new_count), old_count);
    cache.copy_from(fresh, head * new_count, head * (old_count + new_count) + old_count, new_count);
  }
  return cache;
}

AttentionScores::AttentionScores(const Tensor& query, const Tensor& key, std::optional<double> scale)
    : scores_(ElementType::Double, {query.shape()[0], query.shape()[1], query.shape()[2], key.shape()[2]}) {
  const int64_t size = query.shape()[3];
  if (size == 0) return;
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(size)));
  const auto queries = query.to_vector<double>();
  const auto keys = key.to_vector<double>();
  for_each_query(scores_, [&](int64_t row, std::span<double> scores) {
    const double* asked = queries.data() + row * size;
    const double* next = keys.data() + serving_head(scores_.shape(), row, key.shape()[1]) * key.shape()[2] * size;
    for (double& score : scores) {
      score = factor * std::inner_product(asked, asked + size, next, 0.0);
      next += size;
    }
  });
}

void AttentionScores::soft_cap(double limit) {
  if (limit <= 0) return;
  for (double& score : scores_.mutable_data<double>()) score = limit * std::tanh(score / limit);
}

void AttentionScores::add_bias(const Tensor& bias) {
  const bool is_mask = bias.element_type() == ElementType::Bool;
  const auto terms = broadcast_to(bias, scores_.shape()).to_vector<double>();
  const auto scores = scores_.mutable_data<double>();
  for (size_t at = 0; at < terms.size(); ++at) {
    if (!is_mask) {
      scores[at] += terms[at];
    } else if (terms[at] == 0) {
      scores[at] = hidden_score;
    }
  }
}

void AttentionScores::keep_only(const std::function<Visible(int64_t, int64_t)>& visible, double hidden) {
  const Sizes& shape = scores_.shape();
  for_each_query(scores_, [&](int64_t row, std::span<double> scores) {
    const Visible keys = visible(row / shape[2] / shape[1], row % shape[2]);
    for (int64_t key = 0; key < shape[3]; ++key) {
      if (key < keys.first || key >= keys.end) scores[key] = hidden;
    }
  });
}

void AttentionScores::softmax(const std::vector<double>& sinks) {
  const Sizes& shape = scores_.shape();
  for_each_query(scores_, [&](int64_t row, std::span<double> scores) {
    const double sink = sinks.empty() ? hidden_score : sinks[row / shape[2] % shape[1]];
    double largest = std::max(sink, std::numeric_limits<double>::lowest());
    for (const double score : scores) largest = std::max(largest, score);
    double total = std::exp(sink - largest);
    for (double& score : scores) total += score = std::exp(score - largest);
    if (total == 0) return;
    for (double& score : scores) score /= total;
  });
}

Tensor AttentionScores::weigh(const Tensor& value) const {
  const Sizes& shape = scores_.shape();
  const int64_t size = value.shape()[3];
  Tensor result(ElementType::Double, {shape[0], shape[1], shape[2], size});
  const auto values = value.to_vector<double>();
  const double* weight = scores_.data<double>().data();
  for_each_query(result, [&](int64_t row, std::span<double> sums) {
    const double* next = values.data() + serving_head(shape, row, value.shape()[1]) * shape[3] * size;
    for (int64_t key = 0; key < shape[3]; ++key, ++weight, next += size) {
      // The slots of a cache that are not filled yet may hold anything, NaN too.
      if (*weight == 0) continue;
      for (int64_t at = 0; at < size; ++at) sums[at] += *weight * next[at];
    }
  });
  return result;
}

KeyWindow::KeyWindow(const NodeContext& node)
    : behind_(window_side(node, "left_window_size")), ahead_(window_side(node, "right_window_size")) {
  if (node.flag("is_causal")) ahead_ = 0;
}

std::function<AttentionScores::Visible(int64_t, int64_t)> KeyWindow::over(int64_t queries, int64_t keys,
                                                                          std::optional<int64_t> past,
                                                                          Sizes lengths) const {
  return [=, *this, lengths = std::move(lengths)](int64_t batch, int64_t query) {
    const int64_t length = lengths.empty() ? keys : std::clamp<int64_t>(lengths[batch], 0, farthest_key);
    // In a cache that the caller keeps, the queries are the last of the keys that count.
    const int64_t position = query + past.value_or(lengths.empty() ? 0 : length - queries);
    return AttentionScores::Visible{position - behind_, std::min({keys, length, position + ahead_ + 1})};
  };
}

Tensor Rotary::apply(const Tensor& heads, const Sizes& positions) const {
  const Sizes& shape = heads.shape();
  Tensor result = Tensor::of(shape, heads.to_vector<double>());
  const int64_t width = cos.shape().back();
  const int64_t rows = count_of(cos.shape(), 0, cos.rank() - 1);
  const auto cosines = cos.to_vector<double>();
  const auto sines = sin.to_vector<double>();
  for_each_query(result, [&](int64_t row, std::span<double> head) {
    const int64_t position = positions[row / shape[2] / shape[1] * shape[2] + row % shape[2]];
    if (position < 0 || position >= rows)
      throw Error(fmt::format("position {} is outside the {} rows of the rotary tables", position, rows));
    for (int64_t pair = 0; pair < pairs; ++pair) {
      double& first = head[interleaved ? 2 * pair : pair];
      double& second = head[interleaved ? 2 * pair + 1 : pairs + pair];
      const double c = cosines[position * width + pair];
      const double s = sines[position * width + pair];
      const double turned = c * first - s * second;
      second = s * first + c * second;
      first = turned;
    }
  });
  return result;
}

}  // namespace onnxray::ops
