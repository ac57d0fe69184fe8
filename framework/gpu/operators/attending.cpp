#include "attending.h"

#include <algorithm>
#include <cmath>

#include "onnxray/gpu/formulas.h"

namespace onnxray::gpu {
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
View additive_bias(Recorder& step, const Operand& bias) {
  if (!bias) return {};
  if (is_floating(bias.type)) return View::stretched(bias, 4);
  const Operand floats = step.scratch(ElementType::Float, bias.shape);
  const std::string hidden = float_literal(-std::numeric_limits<float>::infinity());
  step.map({bias.type == ElementType::Bool ? "choose($0, 0.0f, " + hidden + ")" : "real($0)"}, {bias}, floats);
  return View::stretched(floats, 4);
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

Heads appended(Recorder& step, const Heads& past, const Heads& fresh, const Heads& present) {
  const int64_t past_length = past.view.tensor ? past.shape[2] : 0;
  if (past_length == 0 && !present.view.tensor) return fresh;
  Sizes shape = fresh.shape;
  shape[2] += past_length;
  Heads all = present.view.tensor ? present : Heads::of(step.scratch(fresh.view.tensor.type, shape), 0);
  if (past_length > 0) step.copy(past.shape, past.view, all.view);
  step.copy(fresh.shape, fresh.view, all.part(2, past_length, fresh.shape[2]).view);
  return all;
}

Walk Rotation::walk(const Heads& x, const Heads& y) const {
  const auto by_token = [](const Sizes& strides) {
    return strides.empty() ? strides : Sizes{strides[0], 0, strides[1]};
  };
  return {{x.shape[0], x.shape[1], x.shape[2]},
          {x.view.strides, y.view.strides, by_token(positions.strides), by_token(steps)}};
}

int64_t Rotation::rows() const {
  const auto rows_of = [](const Operand& table) { return ops::count_of(table.shape, 0, table.rank() - 1); };
  return std::min(rows_of(cos), rows_of(sin));
}

std::string Rotation::fault() const {
  return "a position is outside the " + std::to_string(rows()) + " rows of the rotary tables";
}

void rotate(Recorder& step, const Heads& x, const Rotation& rotation, const Heads& y) {
  if (rotation.cos.type != rotation.sin.type) step.fail("cos_cache and sin_cache must be of one type");
  step.rotate(x, rotation, y);
}

void attend(Recorder& step, const Attention& attention) {
  const Sizes& shape = attention.query.shape;
  const int64_t keys = attention.key.shape[2];
  const int64_t per_query = element_count(Sizes{shape[0], shape[1], keys});
  const Operand& result = attention.result.view.tensor;
  if (per_query == 0 || shape[2] == 0) return step.clear(result);

  // The queries of a long sequence take turns, so that the scores need bounded memory.
  const int64_t most_scores = std::min(int64_t{1} << 25, step.rules().largest_tensor / 4);
  const int64_t turn = std::clamp<int64_t>(most_scores / per_query, 1, shape[2]);
  const Operand room = step.scratch(ElementType::Float, {turn * per_query});
  const View bias = additive_bias(step, attention.bias);
  const float scale = attention.scale.value_or(1 / std::sqrt(static_cast<float>(std::max<int64_t>(shape[3], 1))));
  for (int64_t first = 0; first < shape[2]; first += turn) {
    const int64_t count = std::min(turn, shape[2] - first);
    const Operand scores = room.reshaped({shape[0], shape[1], count, keys});
    const Heads weights = Heads::of(scores, 0);
    step.multiply_along_rows(
        product_of_heads(attention.query.part(2, first, count), attention.key.swapped(2, 3), weights, scale));
    step.weigh_scores(attention, bias, scores, first);
    step.multiply(product_of_heads(weights, attention.value, attention.result.part(2, first, count), 1));
  }
}

}  // namespace onnxray::gpu
