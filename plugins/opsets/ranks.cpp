// Merges neighbouring axes that a node treats alike. The Reshapes between two such nodes merge afterwards.

#include <algorithm>
#include <set>

#include "target.h"

namespace onnxray::opsets {
namespace {

bool is_elementwise(const std::string& op_type) {
  static const std::set<std::string_view> names = {
      "Abs",         "Add",       "And",      "Cast",       "Ceil",      "Clip",  "Cos",         "Div",
      "Elu",         "Equal",     "Erf",      "Exp",        "Floor",     "Gelu",  "Greater",     "GreaterOrEqual",
      "HardSigmoid", "HardSwish", "Identity", "IsNaN",      "LeakyRelu", "Less",  "LessOrEqual", "Log",
      "Max",         "Mean",      "Min",      "Mish",       "Mod",       "Mul",   "Neg",         "Not",
      "Or",          "PRelu",     "Pow",      "Reciprocal", "Relu",      "Round", "Selu",        "Sigmoid",
      "Sign",        "Sin",       "Softplus", "Softsign",   "Sqrt",      "Sub",   "Sum",         "Swish",
      "Tanh",        "Where",     "Xor"};
  return names.contains(op_type);
}

/// For each axis, its position after merging.
class Groups {
 public:
  /// `joins(axis)` says whether an axis merges with the one before it.
  Groups(int64_t rank, const std::function<bool(int64_t)>& joins) {
    for (int64_t axis = 0; axis < rank; ++axis)
      positions_.push_back(axis == 0 ? 0 : positions_.back() + (joins(axis) ? 0 : 1));
    require(rank > 0 && positions_.back() + 1 < rank, "");
  }

  [[nodiscard]] int64_t operator[](int64_t axis) const { return positions_[axis]; }
  /// A shape of a lower rank is aligned at its end.
  [[nodiscard]] Integers merged(const Integers& shape) const {
    Integers sizes(positions_.back() + 1, 1);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      sizes[positions_[positions_.size() - shape.size() + axis]] *= shape[axis];
    return sizes;
  }

 private:
  Integers positions_;
};

Integers filled_shape(const NodeEditor& edit, const Value* value) {
  const Shape shape = edit.shape(value);
  require(std::ranges::all_of(shape, [](const Dim& size) { return size.is_integer() && size.integer() > 0; }), "");
  return edit.fixed_shape(value);
}

const Value* merged(NodeEditor& edit, const Value* value, const Groups& groups) {
  const bool is_number = value == nullptr || edit.rank(value) == 0 || edit.shape(value) == Shape{1};
  return is_number ? value : edit.reshape(value, groups.merged(filled_shape(edit, value)));
}

Values merged_inputs(NodeEditor& edit, const Groups& groups) {
  Values inputs;
  for (const Value* input : edit.node.inputs()) inputs.push_back(merged(edit, input, groups));
  return inputs;
}

/// Of the axes in front of the last `kept`, merges those along which each of `operands` broadcasts alike.
Groups by_broadcasting(const NodeEditor& edit, std::span<const Value* const> operands, int64_t kept) {
  const Integers result = filled_shape(edit, edit.node.output(0));
  const int64_t rank = std::ssize(result);
  const auto spread_along = [&](int64_t axis) {
    std::vector<bool> spreads;
    for (const Value* operand : operands)
      spreads.push_back(operand == nullptr || edit.rank(operand) < rank - axis ||
                        edit.fixed_size(operand, axis - rank) == 1);
    return spreads;
  };
  for (const Value* operand : operands) {
    if (operand != nullptr) filled_shape(edit, operand);
  }
  return {rank, [&](int64_t axis) {
            int64_t before = axis - 1;  // axes of size 1 go with any
            while (before >= 0 && result[before] == 1) --before;
            return axis < rank - kept &&
                   (result[axis] == 1 || before < 0 || spread_along(before) == spread_along(axis));
          }};
}

/// Merges all axes but these.
Groups around(int64_t rank, const Integers& axes) {
  return {rank, [&](int64_t axis) { return std::ranges::count(axes, axis) + std::ranges::count(axes, axis - 1) == 0; }};
}

Integers from_front(Integers axes, int64_t rank) {
  for (int64_t& axis : axes) axis = axis < 0 ? axis + rank : axis;
  return axes;
}

Integers positions_of(Integers axes, const Groups& groups) {
  for (int64_t& axis : axes) axis = groups[axis];
  return axes;
}

const Value* merged_transpose(NodeEditor& edit) {
  const Integers shape = filled_shape(edit, edit.input(0));
  Integers order = edit.has("perm") ? edit.list("perm") : integers_from(0, std::ssize(shape));
  if (!edit.has("perm")) std::ranges::reverse(order);
  std::erase_if(order, [&](int64_t axis) { return shape[axis] == 1; });
  const Groups groups(std::ssize(shape), [&](int64_t axis) {
    int64_t before = axis - 1;
    while (before >= 0 && shape[before] == 1) --before;
    return shape[axis] == 1 || before < 0 || std::ranges::find(order, before) + 1 == std::ranges::find(order, axis);
  });
  order = positions_of(order, groups);
  order.erase(std::unique(order.begin(), order.end()), order.end());
  return order.size() < 2 ? edit.input(0) : edit.transpose(merged(edit, edit.input(0), groups), order);
}

const Value* merged_reduction(NodeEditor& edit) {
  const int64_t rank = edit.rank(edit.input(0));
  Integers axes = from_front(edit.list("axes", 1), rank);
  require(!axes.empty(), "");
  const Groups groups(
      rank, [&](int64_t axis) { return std::ranges::count(axes, axis) == std::ranges::count(axes, axis - 1); });
  if (is_floating(edit.type(edit.input(0)))) edit.rounds_otherwise();
  std::ranges::sort(axes);
  axes = positions_of(axes, groups);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return edit.reduce(edit.node.op_type().c_str(), merged(edit, edit.input(0), groups), axes);
}

const Value* merged_slice(NodeEditor& edit) {
  const int64_t rank = edit.rank(edit.input(0));
  const Integers axes = edit.input(3) != nullptr ? from_front(edit.integers(edit.input(3)), rank)
                                                 : integers_from(0, edit.fixed_size(edit.input(1), 0));
  const Groups groups = around(rank, axes);
  Values inputs = {merged(edit, edit.input(0), groups), edit.input(1), edit.input(2),
                   edit.constant(positions_of(axes, groups))};
  if (edit.input(4) != nullptr) inputs.push_back(edit.input(4));
  return edit.make_like(inputs);
}

const Value* with_fewer_axes(NodeEditor& edit) {
  const std::string& name = edit.node.op_type();
  const std::span inputs = edit.node.inputs();
  if (is_elementwise(name)) return edit.make_like(merged_inputs(edit, by_broadcasting(edit, inputs, 0)));
  if (name == "MatMul") {
    require(edit.rank(inputs[0]) >= 2 && edit.rank(inputs[1]) >= 2, "");
    const Groups groups = by_broadcasting(edit, inputs, 2);
    const auto factor = [&](const Value* value) { return edit.rank(value) == 2 ? value : merged(edit, value, groups); };
    return edit.make_like({factor(inputs[0]), factor(inputs[1])});
  }
  if (name == "Expand") {
    const Groups groups = by_broadcasting(edit, inputs.first(1), 0);
    return edit.make_like(
        {merged(edit, inputs[0], groups), edit.constant(groups.merged(filled_shape(edit, edit.node.output(0))))});
  }
  if (name == "Transpose") return merged_transpose(edit);
  if (name == "Gather" && edit.rank(inputs[1]) > 1) return edit.make_like({inputs[0], edit.reshape(inputs[1], {-1})});
  if (name == "Slice") return merged_slice(edit);
  if (name.starts_with("Reduce")) return merged_reduction(edit);
  const bool is_softmax = name == "Softmax" || name == "LogSoftmax";
  require(is_softmax || name == "Concat" || name == "Gather", "");
  const int64_t axis = edit.axis(!is_softmax ? 0 : edit.opset >= 13 ? -1 : 1);
  const int64_t rank = edit.rank(inputs[0]);
  const Groups groups = around(rank, {axis});
  return edit.make_like(
      name == "Gather" ? Values{merged(edit, inputs[0], groups), inputs[1]} : merged_inputs(edit, groups),
      {{"axis", groups[axis]}});
}

}  // namespace

void merge_axes(NodeEditor& edit) {
  require(edit.node.outputs().size() == 1, "");
  const Integers shape = filled_shape(edit, edit.node.output(0));
  edit.replace({edit.reshape(with_fewer_axes(edit), shape)});
}

}  // namespace onnxray::opsets
