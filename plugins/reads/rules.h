#pragma once

#include "onnxray/attach.h"
#include "onnxray/element_context.h"
#include "onnxray/read_context.h"

namespace onnxray::ops::reads {

constexpr std::string_view microsoft = "com.microsoft";

void register_attention(Registry& registry);
void register_elementwise(Registry& registry);
void register_layers(Registry& registry);
void register_movement(Registry& registry);
void register_windows(Registry& registry);

/// The input's first `count` axes are the output's; of the others, all is read.
inline AxisReads leading_axes(const ReadContext& node, size_t input, size_t count) {
  AxisReads axes(node.input_shape(input).size());
  for (size_t axis = 0; axis < std::min(count, axes.size()); ++axis) axes[axis] = node.same(axis);
  return axes;
}

/// Each output has the first `count` axes of input 0.
inline void keep_leading(ReadContext& node, size_t count) {
  for (size_t output = 0; output < node.output_count(); ++output) node.reads(output, 0, leading_axes(node, 0, count));
}

/// An output's rows read the same rows of an input, if that has as many.
inline void read_rows(ReadContext& node, size_t output, size_t input, size_t output_axis = 0, size_t input_axis = 0) {
  if (!node.has_input(input) || !node.has_output(output)) return;
  const Shape& from = node.input_shape(input);
  const Shape& to = node.output_shape(output);
  if (input_axis >= from.size() || output_axis >= to.size() || !node.is_same(from[input_axis], to[output_axis])) return;
  AxisReads axes(from.size());
  axes[input_axis] = node.same(output_axis);
  node.reads(output, input, std::move(axes));
}

/// The shape of an input that must have `rank` axes or more.
inline const Shape& shape_with_rank(const TypedContext& node, size_t input, size_t rank) {
  if (node.input_shape(input).size() < rank) node.fail("an input has too few axes");
  return node.input_shape(input);
}

}  // namespace onnxray::ops::reads
