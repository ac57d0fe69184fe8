// Rewrites of two element-wise nodes that one can stand for.

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_broadcast_div = 7;

bool divide_directly(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  if (!is_op(context, &node, "Mul") || node.opset() < first_opset_with_broadcast_div) return false;
  if (!is_floating(element_type_of(context, node.output(0)))) return false;
  for (const size_t side : {1, 0}) {
    const Value* divisor = is_read_once(node.input(side)) ? divisor_of(context, node.input(side)) : nullptr;
    // The reciprocal of a root neither overflows nor is subnormal, as that of another number may be.
    if (made_by(context, divisor, "Sqrt") == nullptr || !rounding.allows(node)) continue;
    become(context.model(), node, "Div", {node.input(1 - side), divisor});
    return true;
  }
  return false;
}

/// Whether a cast from `to` gives what one from `from` would: it has all of those numbers, and is of the same kind.
bool keeps_every_number(ElementType from, ElementType to) {
  using enum ElementType;
  switch (from) {
    case Bool: return to == Int32 || to == Int64 || to == Float;
    case Int8:
    case UInt8:
    case Int16:
    case UInt16: return to == Int32 || to == Int64;
    case Int32: return to == Int64;
    case Float16: return to == Float || to == Double;
    case Float: return to == Double;
    default: return false;
  }
}

bool skip_earlier_cast(RewriteContext& context, const Node& node) {
  const Node* earlier = is_op(context, &node, "Cast") ? made_by(context, node.input(0), "Cast") : nullptr;
  if (earlier == nullptr) return false;
  const ElementType from = element_type_of(context, earlier->input(0));
  const ElementType to = element_type_of(context, node.output(0));
  // Text and the 8-bit floats may depend on the type that they are made from.
  const bool is_plain = to == from || to == ElementType::Bool || bit_width(to) >= 16;
  if (!is_plain || !keeps_every_number(from, element_type_of(context, node.input(0)))) return false;
  redirect(context.model(), node, 0, *earlier->input(0));
  return true;
}

}  // namespace

void merge_reciprocals(RewriteContext& context) {
  const RoundingGuard rounding(context);
  for_each_node(context, [&](const Node& node) { return divide_directly(context, rounding, node); });
}

void merge_casts(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) { return skip_earlier_cast(context, node); });
}

}  // namespace onnxray::rewrites
