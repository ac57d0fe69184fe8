#include "stacking.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::control {

Tensor stack_iterations(const KernelContext& node, const std::vector<Tensor>& parts, int64_t axis, size_t output,
                        const Value& body_output) {
  if (!parts.empty()) {
    const size_t position = node.axis(axis, parts[0].rank() + 1);
    std::vector<Tensor> slices;
    for (const Tensor& part : parts) {
      if (part.shape() != parts[0].shape())
        node.fail(fmt::format("output {} changes its shape between iterations", output));
      slices.push_back(with_axis(part, position));
    }
    return concatenate(node, slices, position);
  }
  const Type& inferred = node.output_type(output);
  const Type& declared = body_output.declared_type();
  const ElementType type =
      inferred.element_type != ElementType::Unknown ? inferred.element_type : declared.element_type;
  if (type == ElementType::Unknown) node.fail(fmt::format("output {} has no type, as the body does not run", output));
  Shape shape = inferred.shape ? *inferred.shape : declared.shape.value_or(Shape());
  const auto position = static_cast<ptrdiff_t>(node.axis(axis, shape.size() + (inferred.shape ? 0 : 1)));
  if (!inferred.shape) shape.insert(shape.begin() + position, 0);
  for (size_t at = 0; declared.shape && declared.shape->size() + 1 == shape.size() && at + 1 < shape.size(); ++at) {
    Dim& size = shape[at + (static_cast<ptrdiff_t>(at) >= position ? 1 : 0)];
    if (!size.is_integer()) size = (*declared.shape)[at];
  }
  Sizes sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.is_integer() ? std::max<int64_t>(dim.integer(), 0) : 0);
  sizes[position] = 0;
  return {type, std::move(sizes)};
}

Tensor concatenate(const NodeContext& node, const std::vector<Tensor>& parts, size_t axis) {
  Sizes shape = parts.at(0).shape();
  int64_t total = 0;
  for (const Tensor& part : parts) {
    if (part.rank() == shape.size()) shape[axis] = part.shape()[axis];
    if (part.shape() != shape || part.element_type() != parts[0].element_type() ||
        __builtin_add_overflow(total, shape[axis], &total)) {
      node.fail(fmt::format("the tensors to join differ in type, or on another axis than {}", axis));
    }
  }
  shape[axis] = total;
  Tensor whole = parts.back().beside(shape);
  if (whole.size() == 0) return whole;
  const AxisSplit split(shape, axis);
  int64_t along = 0;
  for (const Tensor& part : parts) {
    const int64_t run = part.shape()[axis] * split.inner;
    whole.copy_rows(part, {0, run}, {along * split.inner, total * split.inner}, run, split.outer);
    along += part.shape()[axis];
  }
  return whole;
}

Tensor with_axis(const Tensor& tensor, size_t axis) {
  Sizes shape = tensor.shape();
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return tensor.reshaped(std::move(shape));
}

Tensor without_axis(const Tensor& tensor, size_t axis) {
  Sizes shape = tensor.shape();
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  return tensor.reshaped(std::move(shape));
}

}  // namespace onnxray::ops::control
