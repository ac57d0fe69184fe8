#include "onnxray/source_kernel.h"

namespace onnxray {
namespace {

const Type& type_or_unknown(std::span<const Type> types, size_t index) {
  static const Type unknown;
  return index < types.size() ? types[index] : unknown;
}

Sizes launch_extents(const NodeContext& node, const Type& type) {
  if (!type.shape) node.fail("the kernel needs the shape of a value that is " + type.to_string());
  Sizes sizes;
  for (const Dim& dim : *type.shape) {
    if (!dim.is_integer()) node.fail("the kernel needs the extents of a value that is " + type.to_string());
    sizes.push_back(dim.integer());
  }
  return sizes;
}

Sizes dense_strides(const Sizes& shape) {
  Sizes strides(shape.size(), 1);
  if (element_count(shape) == 0) return strides;
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace

const Type& LaunchContext::input_type(size_t index) const { return type_or_unknown(inputs_, index); }
const Type& LaunchContext::output_type(size_t index) const { return type_or_unknown(outputs_, index); }
Sizes LaunchContext::input_shape(size_t index) const { return launch_extents(*this, input_type(index)); }
Sizes LaunchContext::output_shape(size_t index) const { return launch_extents(*this, output_type(index)); }
Sizes LaunchContext::input_strides(size_t index) const { return dense_strides(input_shape(index)); }
Sizes LaunchContext::output_strides(size_t index) const { return dense_strides(output_shape(index)); }

}  // namespace onnxray
