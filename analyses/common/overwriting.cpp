#include "common/overwriting.h"

namespace onnxray::analyses {
namespace {

bool is_dense(const Type& type) { return type.is_tensor() && type.shape && bit_width(type.element_type) != 0; }

bool have_as_many_elements(const Shape& a, const Shape& b, const Shapes& shapes, const Graph& graph) {
  if (a == b) return true;
  const Dim first = product(a);
  const Dim second = product(b);
  if (first.is_integer() && second.is_integer()) return first == second;
  return first == second || shapes.facts(graph).proves(eq(first, second));
}

}  // namespace

std::optional<Reuse::Kind> overwrite_fit(const Node& node, const Operator& definition, size_t position,
                                         const Shapes& shapes, const SharesStorage& shares_storage) {
  const Value* input = node.input(position);
  if (input == nullptr || node.output(0) == nullptr || !definition.may_overwrite.contains(position)) return {};
  const Type& source = shapes.type(*input);
  const Type& target = shapes.type(*node.output(0));
  if (!is_dense(source) || !is_dense(target)) return {};
  const int spare_bits = bit_width(source.element_type) - bit_width(target.element_type);
  if (spare_bits < 0 || !have_as_many_elements(*source.shape, *target.shape, shapes, node.graph())) return {};

  for (size_t i = 0; i < node.inputs().size(); ++i) {
    const Value* other = node.input(i);
    if (i == position || other == nullptr || definition.shape_only_inputs.contains(i)) continue;
    if (!shares_storage(*input, *other)) continue;
    // Mul(x, x) reads both operands of an element before it writes it. Sum(x, y, x) may go input by input, and a part
    // of x that is broadcast is read again later.
    const Type& type = shapes.type(*other);
    const bool in_step = node.inputs().size() == 2 && definition.may_overwrite.contains(i) && is_dense(type) &&
                         have_as_many_elements(*type.shape, *source.shape, shapes, node.graph());
    if (!in_step) return {};
  }
  return spare_bits == 0 ? Reuse::Kind::Equal : Reuse::Kind::Greater;
}

}  // namespace onnxray::analyses
