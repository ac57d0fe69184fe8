// ConvTranspose and AffineGrid in terms of simpler operators.

#include <algorithm>

#include "rules.h"

namespace onnxray::opsets {
namespace {

/// Input 0 with `stride - 1` zeros behind each element, along each axis of the image.
const Value* spaced_out(NodeEditor& edit, const Integers& strides) {
  const int64_t axes = std::ssize(strides);
  const Value* x = edit.input(0);
  // One axis at a time keeps the rank low.
  for (int64_t axis = 2; axis < axes + 2; ++axis) {
    const int64_t stride = strides[axis - 2];
    if (stride == 1) continue;
    Integers pads(2 * (axes + 3));
    pads[axes + 3 + axis + 1] = stride - 1;
    Integers factors(axes + 2, 1);
    factors[axis] = stride;
    const Value* padded = edit.make("Pad", {edit.unsqueeze(x, {axis + 1}), edit.constant(pads)});
    x = edit.make("Reshape", {padded, edit.make("Mul", {edit.make("Shape", {x}), edit.constant(factors)})});
  }
  return x;
}

/// The weights of the Conv: mirrored, with the channels of each group's input and output exchanged.
const Value* mirrored_weights(NodeEditor& edit, Integers shape, int64_t groups) {
  const Value* grouped = edit.reshape(edit.input(1), {groups, shape[0] / groups, shape[1], -1});
  const int64_t taps = element_count(std::span(shape).subspan(2));
  Integers backwards = integers_from(0, taps);
  std::ranges::reverse(backwards);
  const Value* mirrored = edit.make("Gather", {grouped, edit.constant(backwards)}, {{"axis", int64_t{3}}});
  shape[0] = groups * std::exchange(shape[1], shape[0] / groups);
  return edit.reshape(edit.transpose(mirrored, {0, 2, 1, 3}), shape);
}

void transposed_convolution(NodeEditor& edit) {
  require(!edit.has("output_shape") && !edit.text("auto_pad", "").starts_with("SAME"),
          "there is no rule for padding that it works out itself");
  edit.rounds_otherwise();
  const Integers shape = edit.fixed_shape(edit.input(1));
  const int64_t axes = std::ssize(shape) - 2;
  const int64_t groups = edit.integer("group", 1);
  require(axes > 0 && element_count(shape) > 0 && groups > 0, "it has no weights");
  const auto list = [&](const char* name, int64_t count, int64_t usual) {
    const Integers given = edit.list(name);
    return std::ssize(given) == count ? given : Integers(count, usual);
  };
  const Integers strides = list("strides", axes, 1);
  const Integers dilations = list("dilations", axes, 1);
  const Integers extra = list("output_padding", axes, 0);
  Integers pads = edit.text("auto_pad", "") == "VALID" ? Integers(2 * axes) : list("pads", 2 * axes, 0);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t reach = dilations[axis] * (shape[axis + 2] - 1);
    pads[axis] = reach - pads[axis];
    pads[axes + axis] = reach - pads[axes + axis] + extra[axis] - (strides[axis] - 1);
  }
  // What Conv cannot leave out by its padding is cut off its result.
  Integers added = pads;
  for (int64_t& pad : added) pad = std::max<int64_t>(pad, 0);
  Values inputs = {spaced_out(edit, strides), mirrored_weights(edit, shape, groups)};
  if (edit.input(2) != nullptr) inputs.push_back(edit.input(2));
  const Value* result = edit.make("Conv", inputs,
                                  {{"dilations", dilations},
                                   {"group", groups},
                                   {"kernel_shape", Integers(shape.begin() + 2, shape.end())},
                                   {"pads", added}});
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t end = pads[axes + axis] < 0 ? pads[axes + axis] : to_the_end;
    if (pads[axis] < 0 || end < 0) result = edit.slice(result, axis + 2, added[axis] - pads[axis], end);
  }
  edit.replace({result});
}

/// Adds up each column of theta times the coordinates along its axis.
void affine_grid(NodeEditor& edit) {
  edit.rounds_otherwise();
  const ElementType type = working_type(edit.type(edit.input(0)));
  const Shape shape = edit.shape(edit.node.output(0));
  const int64_t axes = std::ssize(shape) - 2;
  const bool aligns = edit.integer("align_corners", 0) != 0;
  const Value* theta = edit.unsqueeze(widened(edit, 0), integers_from(1, axes + 1));
  const auto column = [&](int64_t index) {
    return edit.make("Gather", {theta, edit.integer_scalar(index)}, {{"axis", axes + 2}});
  };
  const Value* one = edit.scalar(type, 1);
  const Value* grid = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    require(!aligns || edit.proves(ne(shape[axis + 1], 1)), "runtimes differ on the corners of an axis of size 1");
    const Value* size = edit.make("Gather", {edit.input(1), edit.integer_scalar(axis + 2)});
    const Value* count = edit.cast(size, ElementType::Int64, type);
    const Value* last = edit.make("Sub", {count, one});
    const Value* places = edit.cast(edit.positions(size), ElementType::Int64, type);
    const Value* centered = edit.make("Sub", {edit.make("Add", {places, places}), last});
    const Value* coordinates = edit.make("Div", {centered, aligns ? last : count});
    const Value* along = edit.unsqueeze(coordinates, integers_from(1, axes - axis + 1));
    grid = edit.make("Add", {grid, edit.make("Mul", {along, column(axes - 1 - axis)})});
  }
  edit.replace({narrowed(edit, grid)});
}

}  // namespace

void add_images(Decompositions& rules) {
  rules["ConvTranspose"] = transposed_convolution;
  rules["AffineGrid"] = affine_grid;
}

}  // namespace onnxray::opsets
