#include "onnxray/opkit/operands.h"

#include <fmt/format.h>

namespace onnxray::ops {

Condition is_empty(std::span<const Dim> shape) {
  Condition empty(false);
  for (const Dim& size : shape) empty |= eq(size, 0);
  return empty;
}

void require_shape(ShapeContext& node, size_t input, const Shape& shape, std::string_view what) {
  if (node.has_input(input)) node.require_equal(node.input(input).with_rank(shape.size()).shape(), shape, what);
}

void keep_shape(ShapeContext& node) { node.set_shape(0, node.input(0).shape()); }

void copy_input(KernelContext& node) { node.output(0).copy_from(node.input(0), 0, 0, node.input(0).size()); }

int64_t positive_attribute(const NodeContext& node, std::string_view name) {
  const auto number = node.attribute<int64_t>(name);
  if (number < 1) node.fail(fmt::format("{} is {}; it must be positive", name, number));
  return number;
}

void store(KernelContext& node, size_t output, const std::vector<double>& elements) {
  if (node.has_output(output)) node.output(output).assign(elements);
}

}  // namespace onnxray::ops
