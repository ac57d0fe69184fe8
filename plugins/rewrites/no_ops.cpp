// Removes nodes whose output is one of their inputs.

#include <algorithm>
#include <unordered_map>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// Gives the input that the node passes on unchanged, or null.
using NoOpTest = const Value* (*)(const RewriteContext&, const Node&);

const Value* first_if(bool condition, const Node& node) { return condition ? node.input(0) : nullptr; }

bool all_are(const std::optional<Integers>& integers, int64_t wanted) {
  return integers && std::ranges::count(*integers, wanted) == std::ssize(*integers);
}

const Value* always(const RewriteContext& /*context*/, const Node& node) { return node.input(0); }

const Value* if_same_shape(const RewriteContext& context, const Node& node) {
  return first_if(same_shape(context, node, node.input(0), node.output(0)), node);
}

const Value* if_same_type(const RewriteContext& context, const Node& node) {
  const ElementType type = element_type_of(context, node.input(0));
  // A Cast between 8-bit floats may saturate infinities.
  const bool saturates = is_floating(type) && bit_width(type) <= 8;
  return first_if(type != ElementType::Unknown && !saturates && type == element_type_of(context, node.output(0)), node);
}

const Value* if_not_training(const RewriteContext& context, const Node& node) {
  constexpr int first_opset_without_is_test = 7;
  if (node.opset() < first_opset_without_is_test) return first_if(attribute_or<int64_t>(node, "is_test", 0) != 0, node);
  return first_if(node.input(2) == nullptr || all_are(known_integers(context, node.input(2)), 0), node);
}

const Value* if_whole_and_forward(const RewriteContext& context, const Node& slice) {
  const bool is_forward = slice.input(4) == nullptr || all_are(known_integers(context, slice.input(4)), 1);
  return is_forward ? if_same_shape(context, slice) : nullptr;
}

/// Moving axes of size 1 past each other changes nothing either.
const Value* if_axes_stay(const RewriteContext& context, const Node& transpose) {
  Integers axes = attribute_or(transpose, "perm", Integers());
  if (!axes.empty() && std::ranges::is_sorted(axes) && axes.front() == 0) return transpose.input(0);
  if (if_same_shape(context, transpose) == nullptr) return nullptr;
  const Shape& shape = *shape_of(context, transpose.input(0));
  if (axes.empty()) return first_if(std::ssize(shape) - std::ranges::count(shape, Dim(1)) <= 1, transpose);
  std::erase_if(axes, [&](int64_t axis) { return axis >= 0 && axis < std::ssize(shape) && shape[axis] == 1; });
  return first_if(std::ranges::is_sorted(axes) && (axes.empty() || axes.front() >= 0), transpose);
}

const Value* if_no_padding(const RewriteContext& context, const Node& pad) {
  const std::optional<Integers> pads = listed_integers(context, pad, "pads", 1);
  return first_if(all_are(pads, 0) && !pads->empty(), pad);
}

const Value* if_only_part(const RewriteContext& context, const Node& concat) {
  const auto whole = std::ranges::find_if(concat.inputs(), [&](const Value* input) {
    return concat.inputs().size() == 1 || same_shape(context, concat, input, concat.output(0));
  });
  return whole == concat.inputs().end() ? nullptr : *whole;
}

const Value* if_one_output(const RewriteContext& /*context*/, const Node& split) {
  return first_if(split.outputs().size() == 1, split);
}

/// The other operand, if the second one, or with `Commutes` either, is the number `Neutral`.
template <int Neutral, bool Commutes> const Value* if_neutral(const RewriteContext& context, const Node& node) {
  if (constant_scalar(context, node.input(1), node.input(0)) == Neutral) return node.input(0);
  return Commutes && constant_scalar(context, node.input(0), node.input(1)) == Neutral ? node.input(1) : nullptr;
}

/// Adding zero to a float would turn -0 into 0.
template <bool Commutes> const Value* if_integer_zero(const RewriteContext& context, const Node& node) {
  return is_integer(element_type_of(context, node.output(0))) ? if_neutral<0, Commutes>(context, node) : nullptr;
}

/// Whether each element is `wanted`, in a constant of any size.
bool is_uniform(const RewriteContext& context, const Value* flags, bool wanted) {
  if (element_type_of(context, flags) != ElementType::Bool) return false;
  const Tensor* tensor = try_load(context[*flags].content);
  return tensor != nullptr && std::ranges::count(tensor->data<bool>(), wanted) == tensor->size();
}

template <bool Neutral> const Value* if_neutral_flags(const RewriteContext& context, const Node& node) {
  for (const size_t side : {0, 1}) {
    const Value* other = node.input(1 - side);
    if (is_uniform(context, node.input(side), Neutral) && same_shape(context, node, other, node.output(0)))
      return other;
  }
  return nullptr;
}

const Value* if_one_side(const RewriteContext& context, const Node& where) {
  const Value* side = is_uniform(context, where.input(0), true)    ? where.input(1)
                      : is_uniform(context, where.input(0), false) ? where.input(2)
                                                                   : nullptr;
  return same_shape(context, where, side, where.output(0)) ? side : nullptr;
}

const std::unordered_map<std::string_view, NoOpTest>& no_op_tests() {
  static const std::unordered_map<std::string_view, NoOpTest> tests = {{"Identity", always},
                                                                       {"Dropout", if_not_training},
                                                                       {"Cast", if_same_type},
                                                                       {"CastLike", if_same_type},
                                                                       {"Reshape", if_same_shape},
                                                                       {"Flatten", if_same_shape},
                                                                       {"Squeeze", if_same_shape},
                                                                       {"Expand", if_same_shape},
                                                                       {"Tile", if_same_shape},
                                                                       {"ReduceSum", if_same_shape},
                                                                       {"ReduceMean", if_same_shape},
                                                                       {"ReduceProd", if_same_shape},
                                                                       {"ReduceMax", if_same_shape},
                                                                       {"ReduceMin", if_same_shape},
                                                                       {"Slice", if_whole_and_forward},
                                                                       {"Transpose", if_axes_stay},
                                                                       {"Pad", if_no_padding},
                                                                       {"Concat", if_only_part},
                                                                       {"Split", if_one_output},
                                                                       {"Mul", if_neutral<1, true>},
                                                                       {"Div", if_neutral<1, false>},
                                                                       {"Pow", if_neutral<1, false>},
                                                                       {"Add", if_integer_zero<true>},
                                                                       {"Sub", if_integer_zero<false>},
                                                                       {"And", if_neutral_flags<true>},
                                                                       {"Or", if_neutral_flags<false>},
                                                                       {"Where", if_one_side}};
  return tests;
}

}  // namespace

void remove_no_ops(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    const auto test = no_op_tests().find(node.op_type());
    if (test == no_op_tests().end() || !is_op(context, &node, node.op_type())) return false;
    if (context.shapes().checks_data(node)) return false;
    const auto is_used = [](const Value* output) { return output != nullptr && output->is_used(); };
    if (std::ranges::any_of(node.outputs().subspan(1), is_used)) return false;
    const Value* input = test->second(context, node);
    return input != nullptr && bypass(context, node, {input});
  });
}

}  // namespace onnxray::rewrites
