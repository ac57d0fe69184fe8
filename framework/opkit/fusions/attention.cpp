// Spelled-out attention, found from its Softmax.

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

/// Whether `value` has these sizes.
bool has_sizes(const RewriteContext& context, const Value* value, const Shape& sizes) {
  const Shape* shape = shape_of(context, value);
  return shape != nullptr && std::ranges::equal(*shape, sizes, [&](const Dim& a, const Dim& b) {
           return a == b || context.shapes().facts(value->graph()).proves(eq(a, b));
         });
}

/// The last two axes swapped while the first two are merged into one.
bool undo_merged_transpose(const RewriteContext& context, Heads& heads) {
  const Node* split = made_by(context, heads.value, "Reshape");
  const Node* transpose = split == nullptr ? nullptr : made_by(context, split->input(0), "Transpose");
  const Node* merge = transpose == nullptr ? nullptr : made_by(context, transpose->input(0), "Reshape");
  if (merge == nullptr || attribute_or(*transpose, "perm", Sizes()) != Sizes{0, 2, 1}) return false;
  const Shape& s = *shape_of(context, heads.value);
  if (!has_sizes(context, merge->input(0), {s[0], s[1], s[3], s[2]}) ||
      !has_sizes(context, merge->output(0), {s[0] * s[1], s[3], s[2]})) {
    return false;
  }
  for (int64_t& axis : heads.axes) axis = axis < 2 ? axis : 5 - axis;
  heads.value = merge->input(0);
  return true;
}

/// Each head repeated for a group of queries: Unsqueeze, Expand and Reshape.
bool undo_repetition(const RewriteContext& context, Heads& heads) {
  const Node* merge = heads.axes[1] == 1 ? made_by(context, heads.value, "Reshape") : nullptr;
  const Node* expand = merge == nullptr ? nullptr : made_by(context, merge->input(0), "Expand");
  const Node* spread = expand == nullptr ? nullptr : expand->input(0)->producer();
  if (!is_op(context, spread, "Unsqueeze") && !is_op(context, spread, "Reshape")) return false;
  if (!has_four_axes(context, spread->input(0))) return false;
  const Shape& s = *shape_of(context, spread->input(0));
  const Dim& all_heads = (*shape_of(context, heads.value))[1];
  if (!s[1].is_integer() || s[1] == 0 || !all_heads.is_integer()) return false;
  const int64_t repeats = all_heads.integer() / s[1].integer();
  if (!has_sizes(context, spread->output(0), {s[0], s[1], 1, s[2], s[3]}) ||
      !has_sizes(context, expand->output(0), {s[0], s[1], repeats, s[2], s[3]}) ||
      !has_sizes(context, heads.value, {s[0], s[1] * repeats, s[2], s[3]})) {
    return false;
  }
  heads.value = spread->input(0);
  return true;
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

/// The product of the queries and keys, and what is done to it before the Softmax.
struct Scores {
  const Node* product;
  double factor;
  const Value* mask;
};

std::optional<Scores> match_scores(const RewriteContext& context, const Value* value, const Value* mask) {
  double factor = 1;
  while (is_read_once(value) && undo_scaling(context, value, factor)) continue;
  const Node* product = value->producer();
  if (!is_read_once(value)) return std::nullopt;
  if (is_runtime_op(context, product, "FusedMatMul")) {
    for (const char* name : {"transA", "transBatchA", "transBatchB"}) {
      if (attribute_or<int64_t>(*product, name, 0) != 0) return std::nullopt;
    }
    return Scores{product, factor * attribute_or(*product, "alpha", 1.0F), mask};
  }
  return is_op(context, product, "MatMul") ? std::optional(Scores{product, factor, mask}) : std::nullopt;
}

std::optional<Scores> match_masked_scores(const RewriteContext& context, const Value* value) {
  const Node* sum = made_by(context, value, "Add");
  if (sum == nullptr) return match_scores(context, value, nullptr);
  if (!is_read_once(value) || sum->find_attribute("broadcast") != nullptr) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const auto scores = match_scores(context, sum->input(side), sum->input(1 - side));
    if (scores && shape_of(context, scores->mask) != nullptr && same_shape(context, *sum, sum->input(side), value)) {
      return scores;
    }
  }
  return std::nullopt;
}

/// The result of `Where(IsNaN(weights), 0, weights)`, if nothing else reads the weights.
const Value* without_nan(const RewriteContext& context, const Value* weights) {
  if (weights->is_output() || weights->uses().size() != 2) return nullptr;
  for (const Use& use : weights->uses()) {
    const bool tests = &use.node->graph() == &weights->graph() && is_op(context, use.node, "IsNaN");
    const Node* choice = tests ? only_reader(context, use.node->output(0), "Where") : nullptr;
    if (choice != nullptr && choice->input(2) == weights && constant_scalar(context, choice->input(1), weights) == 0) {
      return choice->output(0);
    }
  }
  return nullptr;
}

void fuse_around_softmax(RewriteContext& context, const RoundingGuard& rounding, const Node& softmax) {
  constexpr int first_opset_with_last_axis = 13;
  const auto axis = attribute_or<int64_t>(softmax, "axis", softmax.opset() >= first_opset_with_last_axis ? -1 : 1);
  if (!has_four_axes(context, softmax.output(0)) || (axis != -1 && axis != 3)) return;
  const Value* cleaned = without_nan(context, softmax.output(0));
  const Value* weights = cleaned != nullptr ? cleaned : softmax.output(0);
  const Node* last = only_reader(context, weights, "MatMul");
  const std::optional<Scores> scores = match_masked_scores(context, softmax.input(0));
  if (last == nullptr || last->input(0) != weights || !scores || !rounding.allows(*last)) return;

  const bool keys_are_rows = attribute_or<int64_t>(*scores->product, "transB", 0) != 0;
  std::vector<Heads> operands = {{scores->product->input(0), {0, 1, 2, 3}},
                                 {scores->product->input(1), keys_are_rows ? Sizes{0, 1, 2, 3} : Sizes{0, 1, 3, 2}},
                                 {last->input(1), {0, 1, 2, 3}}};
  const Shape& whole = *shape_of(context, softmax.output(0));
  for (size_t index = 0; index < operands.size(); ++index) {
    Heads& heads = operands[index];
    if (!has_four_axes(context, heads.value)) return;
    const Shape& own = *shape_of(context, heads.value);
    if (!same_size(context, softmax, own[0], whole[0]) || !same_size(context, softmax, own[1], whole[1])) return;
    heads = trace_back(context, heads, static_cast<Role>(index));
  }

  double scale = scores->factor;
  for (const Heads& heads : operands) scale *= heads.factor;
  if (!holds_in_full(ElementType::Float, scale)) return;

  Model& model = context.model();
  std::vector<ValueRef> inputs;
  Sizes heads_second;
  for (const Heads& heads : operands) {
    const Value* value = heads.value;
    if (!heads.is_direct()) {
      const std::string name = model.fresh_name(value->name() + "_transposed");
      value = model.graph().add_node("Transpose", {value}, {name}, {{"perm", heads.axes}}, last).output(0);
    }
    inputs.emplace_back(value);
    heads_second.push_back(heads.axes[1] == 1 ? 1 : 0);
  }
  inputs.emplace_back(scores->mask);
  const Node* transpose = only_reader(context, last->output(0), "Transpose");
  const bool merges_heads = transpose != nullptr && attribute_or(*transpose, "perm", Sizes()) == Sizes{0, 2, 1, 3};
  heads_second.push_back(merges_heads ? 0 : 1);
  become(model, merges_heads ? *transpose : *last, fused_operator(model, "Attention"), inputs,
         {{"scale", static_cast<float>(scale)},
          {"zero_nan", int64_t{cleaned != nullptr ? 1 : 0}},
          {"heads_second", heads_second}});
}

}  // namespace

void fuse_attention(RewriteContext& context, const RoundingGuard& rounding) {
  for (const Node* node : main_nodes(context)) {
    if (!node->is_removed() && is_op(context, node, "Softmax")) fuse_around_softmax(context, rounding, *node);
  }
}

}  // namespace onnxray::fusion
