#include "onnxray/element_context.h"
#include "onnxray/read_context.h"

namespace onnxray {

const Inferred& TypedContext::inferred(const Value* value) const {
  if (value == nullptr) fail("an operand is omitted");
  return (*shapes_)[*value];
}

const Shape& TypedContext::shape_of(const Value* value) const {
  const Type& type = inferred(value).type;
  if (!type.is_tensor() || !type.shape) fail("a rank is not known");
  return *type.shape;
}

const Inferred& TypedContext::inferred(size_t input) const { return inferred(node().input(input)); }
const Shape& TypedContext::input_shape(size_t index) const { return shape_of(node().input(index)); }
const Shape& TypedContext::output_shape(size_t index) const { return shape_of(node().output(index)); }
ElementType TypedContext::output_type(size_t index) const { return inferred(node().output(index)).type.element_type; }

Shape TypedContext::integers(size_t input) const {
  const Inferred& known = inferred(input);
  if (known.content && known.content->size() <= Inferred::max_elements) {
    const Sizes numbers = known.content->load().to_vector<int64_t>();
    return {numbers.begin(), numbers.end()};
  }
  if (known.elements.empty() && product(input_shape(input)) != 0) fail("a list is not known");
  Shape numbers;
  for (const Fraction& element : known.elements)
    numbers.push_back(element.denominator == 1 && !element.rounded ? element.numerator : Dim::unknown());
  return numbers;
}

Sizes TypedContext::known_integers(size_t input) const {
  Sizes numbers;
  for (const Dim& number : integers(input)) numbers.push_back(number.integer());
  return numbers;
}

Dim TypedContext::broadcast_position(const Dim& position, const Dim& from, const Dim& to) const {
  if (from == 1) return 0;
  return is_same(from, to) ? position : min(position, from - 1);
}

AxisReads ReadContext::same_axes(size_t rank) const {
  AxisReads axes;
  for (size_t axis = 0; axis < rank; ++axis) axes.push_back(same(axis));
  return axes;
}

AxisReads ReadContext::broadcast_axes(const Shape& from, const Shape& to) const {
  if (from.size() > to.size()) fail("an input has more axes than the output");
  AxisReads axes;
  for (size_t axis = to.size() - from.size(); axis < to.size(); ++axis) {
    const Dim at = broadcast_position(position(), from[axes.size()], to[axis]);
    axes.push_back({axis, at, at});
  }
  return axes;
}

void ReadContext::reads_elementwise() {
  for (size_t input = 0; input < input_count(); ++input) {
    if (has_input(input)) reads(0, input, broadcast_axes(input_shape(input), output_shape()));
  }
}

Element ElementContext::input(size_t index) {
  const Shape& from = input_shape(index);
  const Shape& to = output_shape();
  if (from.size() > to.size()) fail("an input has more axes than the output");
  Shape at;
  for (size_t axis = to.size() - from.size(); axis < to.size(); ++axis)
    at.push_back(broadcast_position(place()[axis], from[at.size()], to[axis]));
  return input(index, std::move(at));
}

}  // namespace onnxray
