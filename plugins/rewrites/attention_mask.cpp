#include "attention_mask.h"

#include <cmath>
#include <numeric>

namespace onnxray::rewrites {
namespace {

using LowerBound = AttentionMask::LowerBound;

constexpr float lowest = std::numeric_limits<float>::lowest();
/// Adding a score below 1e22 to a number up to this one changes nothing, so it may as well be added as selected.
constexpr double absorbing = -1e30;
constexpr int most_steps = 4;
constexpr int longest_search = 10;

LowerBound either(const LowerBound& a, const LowerBound& b) {
  return {std::min(a.finite, b.finite), a.has_infinity || b.has_infinity};
}

LowerBound sum(const LowerBound& a, const LowerBound& b) {
  const float least = a.finite + b.finite;
  return {std::max(least, lowest), a.has_infinity || b.has_infinity || std::isinf(least)};
}

LowerBound lower_bound_of(const RewriteContext& context, const Value* value, int depth = 0) {
  constexpr LowerBound anything = {lowest, true};
  const Node* node = value->producer();
  const TensorPtr stored = is_op(context, node, "ConstantOfShape") ? attribute_or(*node, "value", TensorPtr())
                                                                   : stored_constant(context, value);
  if (const Tensor* tensor = try_load(stored)) {
    LowerBound bound;
    for (const float number : tensor->to_vector<float>())
      bound = either(bound, std::isfinite(number) ? LowerBound{number} : LowerBound{0, true});
    return bound;
  }
  if (depth == longest_search) return anything;
  const auto input = [&](size_t index) { return lower_bound_of(context, node->input(index), depth + 1); };
  if (is_op(context, node, "Where")) return either(input(1), input(2));
  if (is_op(context, node, "Add")) return sum(input(0), input(1));
  const bool moves =
      is_one_of(context, node, {"Expand", "Gather", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze"});
  return moves ? input(0) : anything;
}

}  // namespace

std::optional<AttentionMask> AttentionMask::find(const RewriteContext& context, const Value* logits,
                                                 const std::function<bool(const Value*)>& is_scores, int depth) {
  if (is_scores(logits)) {
    AttentionMask none;
    none.scores_ = logits;
    return none;
  }
  const Node* node = logits->producer();
  const bool selects = is_op(context, node, "Where");
  if (depth == most_steps || !is_read_once(logits) || (!selects && !is_op(context, node, "Add"))) return std::nullopt;
  for (size_t side = selects ? 1 : 0; side < node->inputs().size(); ++side) {
    std::optional<AttentionMask> mask = find(context, node->input(side), is_scores, depth + 1);
    if (mask && mask->append(context, {node, side})) return mask;
  }
  return std::nullopt;
}

bool AttentionMask::append(const RewriteContext& context, const Step& step) {
  const Node& node = *step.node;
  if (node.op_type() == "Where") {
    const Value* fill = node.input(3 - step.side);
    const std::optional<double> number = constant_scalar(context, fill, node.output(0));
    if (!number || !(*number <= absorbing)) return false;
    bound_ = either(bound_, lower_bound_of(context, fill));
  } else {
    bound_ = sum(bound_, lower_bound_of(context, node.input(1 - step.side)));
  }
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (index == step.side) continue;
    const Shape* own = shape_of(context, node.input(index));
    if (own == nullptr || own->size() > shape_.size()) return false;
    rank_ = std::max(rank_, own->size());
    std::transform(own->rbegin(), own->rend(), shape_.rbegin(), shape_.rbegin(),
                   [](const Dim& a, const Dim& b) { return broadcast(a, b); });
  }
  steps_.push_back(step);
  return true;
}

const Value* AttentionMask::write(const NodeWriter& add) const {
  const Value* mask = nullptr;
  for (const auto& [node, side] : steps_) {
    if (mask == nullptr && node->op_type() == "Add") {
      mask = node->input(1 - side);
      continue;
    }
    std::vector<ValueRef> inputs(node->inputs().begin(), node->inputs().end());
    inputs[side] = mask != nullptr ? mask : add.real(0);
    mask = add(node->op_type().c_str(), inputs);
  }
  Integers new_axes(shape_.size() - rank_);
  std::iota(new_axes.begin(), new_axes.end(), 0);
  return new_axes.empty() ? mask : add("Unsqueeze", {mask, add.integers(new_axes)});
}

bool AttentionMask::selects() const {
  return std::ranges::any_of(steps_, [](const Step& step) { return step.node->op_type() == "Where"; });
}

const Value* AttentionMask::keep_hidden_rows(const NodeWriter& add, const Value* mask) const {
  const bool lifts = bound_.finite == lowest;
  const bool spoils = bound_.has_infinity;
  if (!lifts && !spoils) return mask;
  const Value* top = add("ReduceMax", {mask, add.integers({-1})});
  const Value* factor = add.real(1);
  // Half of the lowest float still absorbs the scores, and infinity times 0 is NaN.
  if (lifts) factor = add("Where", {add("Equal", {top, add.real(lowest)}), add.real(0.5), factor});
  if (spoils) factor = add("Where", {add("IsInf", {top}), add.real(0), factor});
  return add("Mul", {mask, factor});
}

}  // namespace onnxray::rewrites
