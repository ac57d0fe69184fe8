#include "onnxray/opkit/spelled_attention.h"

#include <algorithm>
#include <cmath>

#include "chain.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

bool has_four_axes(const RewriteContext& context, const Value* value) {
  return is_ranked_float(context, value) && shape_of(context, value)->size() == 4;
}

/// If `value` is another times a number, moves on to that one and multiplies `factor`.
bool undo_scaling(const RewriteContext& context, const Value*& value, double& factor) {
  const bool divides = made_by(context, value, "Div") != nullptr;
  if (!divides && made_by(context, value, "Mul") == nullptr) return false;
  for (size_t side = divides ? 1 : 0; side < 2; ++side) {
    const Value* other = value->producer()->input(1 - side);
    const TensorPtr& content = context[*value->producer()->input(side)].content;
    const Tensor* number =
        content && content->size() == 1 && has_four_axes(context, other) ? try_load(content) : nullptr;
    if (number == nullptr || !std::isnormal(number->item<double>())) continue;
    factor = divides ? factor / number->item<double>() : factor * number->item<double>();
    value = other;
    return true;
  }
  return false;
}

bool undo_transpose(const RewriteContext& context, Heads& heads) {
  const Node* transpose = made_by(context, heads.value, "Transpose");
  if (transpose == nullptr || !has_four_axes(context, transpose->input(0))) return false;
  const Sizes order = attribute_or(*transpose, "perm", Sizes{3, 2, 1, 0});
  if (order.size() != 4 || std::ranges::any_of(order, [](int64_t axis) { return axis < 0; })) return false;
  for (int64_t& axis : heads.axes) axis = order[axis];
  heads.value = transpose->input(0);
  return true;
}

/// The last two axes swapped while the first two are merged into one.
bool undo_merged_transpose(const RewriteContext& context, Heads& heads) {
  static const Pattern swapped =
      Pattern("merged = shared Reshape<...>(x, ...); y = Reshape<...>(shared Transpose<perm=[0, 2, 1]>(merged), ...)")
          .where("shape(x) == shape(y)[:2] + [shape(y)[3], shape(y)[2]]")
          .where("shape(merged) == [shape(x)[0] * shape(x)[1]] + shape(x)[2:]");
  const std::optional<Match> match = swapped.match(context, heads.value);
  if (!match) return false;
  for (int64_t& axis : heads.axes) axis = axis < 2 ? axis : 5 - axis;
  heads.value = (*match)["x"];
  return true;
}

/// Each head repeated for a group of queries.
bool undo_repetition(const RewriteContext& context, Heads& heads) {
  static const Pattern repeated =
      Pattern(R"(spread = Unsqueeze<...>(x, ...) | Reshape<...>(x, ...);
                 copies = shared Expand(spread, _);
                 y = Reshape<...>(copies, ...))")
          .where("rank(x) == 4 and shape(spread) == shape(x)[:2] + [1] + shape(x)[2:]")
          .where("shape(copies) == shape(x)[:2] + [shape(copies)[2]] + shape(x)[2:]")
          .where("shape(y) == [shape(x)[0], shape(x)[1] * shape(copies)[2]] + shape(x)[2:] and shape(x)[1] > 0")
          .where(
              [](Match& match) { return (*match.shape("x"))[1].is_integer() && (*match.shape("y"))[1].is_integer(); });
  const std::optional<Match> match = heads.axes[1] == 1 ? repeated.match(context, heads.value) : std::nullopt;
  if (match) heads.value = (*match)["x"];
  return match.has_value();
}

}  // namespace

Heads trace_back(const RewriteContext& context, Heads heads, Role role) {
  Heads best = heads;
  while ((role != Role::Values && undo_scaling(context, heads.value, heads.factor)) || undo_transpose(context, heads) ||
         undo_merged_transpose(context, heads) || (role != Role::Queries && undo_repetition(context, heads))) {
    if (heads.is_direct()) best = heads;
  }
  return best;
}

Pattern attention_pattern(const std::string& logits, const std::string& result) {
  return Pattern("weights = Softmax<axis=axis>(" + logits + R"();
                  cleaned = Where(IsNaN(weights), 0, weights);
                  y = MatMul(cleaned | weights, v);)" +
                 result)
      .where("type(weights) == 'float' and rank(weights) == 4 and (axis == -1 or axis == 3)");
}

std::optional<AttentionOperands> attention_operands(const Match& match, const Value* scores) {
  static const Pattern products("MatMul(q, k) | com.microsoft.FusedMatMul<alpha=_, transB=_>(q, k)");
  const RewriteContext& context = match.context();
  double scale = 1;
  while (is_read_once(scores) && undo_scaling(context, scores, scale)) continue;
  const std::optional<Match> product = products.match(context, scores);
  if (!product || !is_read_once(scores) || &scores->graph() != &match.root().graph()) return std::nullopt;

  const bool keys_are_rows = attribute_or<int64_t>(product->root(), "transB", 0) != 0;
  const std::array heads = {Heads{(*product)["q"], {0, 1, 2, 3}},
                            Heads{(*product)["k"], keys_are_rows ? Sizes{0, 1, 2, 3} : Sizes{0, 1, 3, 2}},
                            Heads{match["v"], {0, 1, 2, 3}}};
  if (!std::ranges::all_of(heads, [&](const Heads& each) { return has_four_axes(context, each.value); }))
    return std::nullopt;
  return AttentionOperands{heads, scale * attribute_or(product->root(), "alpha", 1.0F)};
}

}  // namespace onnxray::fusion
