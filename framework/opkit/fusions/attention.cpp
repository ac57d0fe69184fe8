// Spelled-out attention.

#include <algorithm>
#include <cmath>

#include "chain.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

/// A tensor of [batch, heads, length, size], whose axis i is the axis `axes[i]` of `value`, times `factor`.
struct Heads {
  const Value* value;
  Sizes axes;
  double factor = 1;

  [[nodiscard]] bool is_direct() const { return axes[0] == 0 && axes[3] == 3; }
};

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

enum class Role { Queries, Keys, Values };

/// The earliest form of the tensor that the fused operator can read, or else the given one.
Heads trace_back(const RewriteContext& context, Heads heads, Role role) {
  Heads best = heads;
  while ((role != Role::Values && undo_scaling(context, heads.value, heads.factor)) || undo_transpose(context, heads) ||
         undo_merged_transpose(context, heads) || (role != Role::Queries && undo_repetition(context, heads))) {
    if (heads.is_direct()) best = heads;
  }
  return best;
}

bool fuse_heads(const Match& match) {
  static const Pattern products("MatMul(q, k) | com.microsoft.FusedMatMul<alpha=_, transB=_>(q, k)");
  const RewriteContext& context = match.context();
  const Node& root = match.root();
  const Value* scores = match["scores"];
  double scale = 1;
  while (is_read_once(scores) && undo_scaling(context, scores, scale)) continue;
  const std::optional<Match> product = products.match(context, scores);
  if (!product || !is_read_once(scores) || &scores->graph() != &root.graph()) return false;
  scale *= attribute_or(product->root(), "alpha", 1.0F);

  const bool keys_are_rows = attribute_or<int64_t>(product->root(), "transB", 0) != 0;
  std::vector<Heads> operands = {{(*product)["q"], {0, 1, 2, 3}},
                                 {(*product)["k"], keys_are_rows ? Sizes{0, 1, 2, 3} : Sizes{0, 1, 3, 2}},
                                 {match["v"], {0, 1, 2, 3}}};
  const Shape& whole = *match.shape("weights");
  for (size_t index = 0; index < operands.size(); ++index) {
    Heads& heads = operands[index];
    if (!has_four_axes(context, heads.value)) return false;
    const Shape& own = *shape_of(context, heads.value);
    if (!same_size(context, root, own[0], whole[0]) || !same_size(context, root, own[1], whole[1])) return false;
    heads = trace_back(context, heads, static_cast<Role>(index));
    scale *= heads.factor;
  }
  if (!holds_in_full(ElementType::Float, scale)) return false;

  Model& model = context.model();
  std::vector<ValueRef> inputs;
  Sizes heads_second;
  for (const Heads& heads : operands) {
    const Value* value = heads.value;
    if (!heads.is_direct()) {
      const std::string name = model.fresh_name(value->name() + "_transposed");
      value = model.edit(root.graph())
                  .add_node(transpose_operator(context), {value}, {name}, {{"perm", heads.axes}}, &root)
                  .output(0);
    }
    inputs.emplace_back(value);
    heads_second.push_back(heads.axes[1] == 1 ? 1 : 0);
  }
  inputs.emplace_back(match["mask"]);
  heads_second.push_back(match["y"] == root.output(0) ? 1 : 0);
  become(model, root, fused_operator(model, "Attention"), inputs,
         {{"scale", static_cast<float>(scale)},
          {"zero_nan", int64_t{match["cleaned"] != nullptr ? 1 : 0}},
          {"heads_second", heads_second}});
  return true;
}

}  // namespace

void fuse_attention(RewriteContext& context, const RoundingGuard& rounding) {
  Pattern(R"(weights = Softmax<axis=axis>(Add(scores, mask) | scores);
             cleaned = Where(IsNaN(weights), 0, weights);
             y = MatMul(cleaned | weights, v);
             Transpose<perm=[0, 2, 1, 3]>(y) | y)")
      .where("type(weights) == 'float' and rank(weights) == 4 and (axis == -1 or axis == 3)")
      .where("shape(scores) == shape(weights) and (is_absent(mask) or rank(mask) >= 0)")
      .replace(fuse_heads)
      .apply(context, rounding);
}

}  // namespace onnxray::fusion
