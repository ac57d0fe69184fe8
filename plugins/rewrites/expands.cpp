// Removes an Expand whose reader would broadcast to the same shape without it.

#include <algorithm>
#include <array>

#include "onnxray/opkit/broadcasting.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr std::array<std::string_view, 18> broadcasting_ops = {
    "Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "Mod",
    "Mul", "Or",  "Pow", "Sub",   "Sum",     "Where",          "Xor"};

/// Whether, for each axis of the node's output, one of `operands` has that size.
bool span_the_output(const RewriteContext& context, const Node& node, const std::vector<const Value*>& operands) {
  const Shape* output = shape_of(context, node.output(0));
  for (size_t from_end = 1; output != nullptr && from_end <= output->size(); ++from_end) {
    const auto has_size = [&](const Value* operand) {
      const Shape* shape = shape_of(context, operand);
      return shape != nullptr && shape->size() >= from_end &&
             same_size(context, node, (*shape)[shape->size() - from_end], (*output)[output->size() - from_end]);
    };
    if (std::ranges::none_of(operands, has_size)) return false;
  }
  return output != nullptr;
}

}  // namespace

void remove_expands(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    if (node.opset() < ops::first_opset_with_variadic_broadcasting) return false;
    bool changed = false;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const Node* expand = made_by(context, node.input(index), "Expand");
      if (expand == nullptr) continue;
      if (std::ranges::count(broadcasting_ops, node.op_type()) == 0 || !is_op(context, &node, node.op_type())) break;
      std::vector<const Value*> operands(node.inputs().begin(), node.inputs().end());
      operands[index] = expand->input(0);
      if (!span_the_output(context, node, operands)) continue;
      redirect(context.model(), node, index, *operands[index]);
      changed = true;
    }
    return changed;
  });
}

}  // namespace onnxray::rewrites
