// Operators that move or pick elements, in terms of others that do.

#include <algorithm>

#include "onnxray/opkit/indexing.h"
#include "rules.h"

namespace onnxray::opsets {
namespace {

/// The shape of output 0, for a rule that makes a list of indices for it.
Integers result_shape(const NodeEditor& edit) {
  Integers shape = edit.fixed_shape(edit.node.output(0));
  require(std::ranges::count(shape, 0) == 0, "its result is empty");
  return shape;
}

const Value* gather(NodeEditor& edit, const Value* x, int64_t axis, int64_t count,
                    const std::function<int64_t(int64_t)>& index_of) {
  constexpr int64_t most_indices = int64_t{1} << 24;
  require(count <= most_indices, "a list of its indices would be too long");
  Integers indices = integers_from(0, count);
  std::ranges::transform(indices, indices.begin(), index_of);
  return edit.make("Gather", {x, edit.constant(indices)}, {{"axis", axis}});
}

void slice_by_gather(NodeEditor& edit) {
  const Integers shape = result_shape(edit);
  const Integers starts = edit.integers(edit.input(1));
  const Integers axes = edit.input(3) != nullptr ? edit.integers(edit.input(3)) : integers_from(0, std::ssize(starts));
  const Integers steps = edit.input(4) != nullptr ? edit.integers(edit.input(4)) : Integers(starts.size(), 1);
  const Value* x = edit.input(0);
  for (size_t at = 0; at < starts.size(); ++at) {
    const int64_t axis = axes[at] < 0 ? axes[at] + std::ssize(shape) : axes[at];
    const int64_t size = edit.fixed_size(edit.input(0), axis);
    const int64_t first = std::clamp<int64_t>(starts[at] < 0 ? starts[at] + size : starts[at], 0, size - 1);
    x = gather(edit, x, axis, shape[axis], [&](int64_t index) { return first + index * steps[at]; });
  }
  edit.replace({x});
}

/// Expand and Tile.
void repeat_by_gather(NodeEditor& edit) {
  const Integers to = result_shape(edit);
  Integers from = edit.fixed_shape(edit.input(0));
  const Value* x = edit.input(0);
  if (from.size() < to.size()) {
    from.insert(from.begin(), to.size() - from.size(), 1);
    x = edit.reshape(x, from);
  }
  for (int64_t axis = 0; axis < std::ssize(to); ++axis) {
    if (from[axis] != to[axis]) x = gather(edit, x, axis, to[axis], [&](int64_t index) { return index % from[axis]; });
  }
  edit.replace({x});
}

/// Looks each element up among those of both choices. Products with the condition would spread infinities and NaN.
void where_by_gather(NodeEditor& edit) {
  constexpr int64_t most_elements = int64_t{1} << 22;
  const Integers shape = result_shape(edit);
  require(element_count(shape) <= most_elements, "a list of its indices would be too long");
  const auto places = [&](size_t input, int64_t first) {
    const Integers own = edit.fixed_shape(edit.input(input));
    return ops::broadcast_to(Tensor::of(own, integers_from(first, first + element_count(own))), shape)
        .to_vector<int64_t>();
  };
  const Integers if_false = places(2, 0);
  Integers jumps = places(1, element_count(edit.fixed_shape(edit.input(2))));
  std::ranges::transform(jumps, if_false, jumps.begin(), std::minus());
  const auto indices = [&](const Integers& list) {
    return edit.constant(Tensor::of(shape, std::vector<int32_t>(list.begin(), list.end())));
  };
  const Value* jump =
      edit.make("Mul", {edit.cast(edit.input(0), ElementType::Bool, ElementType::Int32), indices(jumps)});
  const Value* both = edit.concat({edit.reshape(edit.input(2), {-1}), edit.reshape(edit.input(1), {-1})}, 0);
  edit.replace({edit.make("Gather", {both, edit.make("Add", {jump, indices(if_false)})})});
}

/// Flattens the axes that constant indices pick from.
void gather_nd_by_gather(NodeEditor& edit) {
  const Integers shape = result_shape(edit);
  const Integers from = edit.fixed_shape(edit.input(0));
  const Integers indices = edit.integers(edit.input(1));
  const int64_t depth = edit.fixed_size(edit.input(1), -1);
  const int64_t batch_axes = edit.integer("batch_dims", 0);
  require(depth > 0, "");
  const int64_t count = std::ssize(indices) / depth;
  const int64_t per_batch = count / element_count(std::span(from).first(batch_axes));
  const Value* rows = edit.reshape(edit.input(0), {element_count(std::span(from).first(batch_axes + depth)), -1});
  const auto row_of = [&](int64_t at) {
    int64_t row = at / per_batch;
    for (int64_t axis = 0; axis < depth; ++axis) {
      const int64_t size = from[batch_axes + axis];
      const int64_t index = indices[at * depth + axis];
      require(-size <= index && index < size, "an index is out of range");
      row = row * size + (index < 0 ? index + size : index);
    }
    return row;
  };
  edit.replace({edit.reshape(gather(edit, rows, 0, count, row_of), shape)});
}

void split_by_slices(NodeEditor& edit) {
  const int64_t axis = edit.integer("axis", 0);
  const bool is_listed = edit.input(1) != nullptr && !edit.known(edit.input(1)).content;
  const Value* start = edit.constant(Integers{0});
  Values parts;
  for (const Value* output : edit.node.outputs()) {
    const Value* length = is_listed ? edit.make("Gather", {edit.input(1), edit.constant(Integers{std::ssize(parts)})})
                                    : edit.constant(Integers{edit.fixed_size(output, axis)});
    const Value* end = edit.make("Add", {start, length});
    parts.push_back(edit.make("Slice", {edit.input(0), std::exchange(start, end), end, edit.constant(Integers{axis})}));
  }
  edit.replace(parts);
}

void triangle(NodeEditor& edit) {
  const Value* x = edit.input(0);
  const Value* rows = edit.unsqueeze(edit.positions(edit.size(x, -2)), {1});
  const Value* offsets = edit.make("Sub", {edit.positions(edit.size(x, -1)), rows});
  const Value* k = edit.input(1) != nullptr ? edit.input(1) : edit.scalar(ElementType::Int64, 0);
  const Value* is_outside = edit.make(edit.integer("upper", 1) != 0 ? "Less" : "Greater", {offsets, k});
  const bool is_bool = edit.type(x) == ElementType::Bool;  // for which runtimes lack Where
  edit.replace({is_bool ? edit.make("And", {edit.make("Not", {is_outside}), x})
                        : edit.make("Where", {is_outside, edit.number(0), x})});
}

void center_crop_pad(NodeEditor& edit) {
  const int64_t rank = edit.rank(edit.input(0));
  const Integers sizes = edit.integers(edit.input(1));
  const Integers axes = edit.has("axes") ? edit.list("axes") : integers_from(0, rank);
  const Value* x = edit.input(0);
  Integers pads(2 * rank);
  for (size_t at = 0; at < axes.size(); ++at) {
    const int64_t axis = axes[at] < 0 ? axes[at] + rank : axes[at];
    const int64_t excess = edit.fixed_size(edit.input(0), axis) - sizes[at];
    if (excess > 0) {
      x = edit.slice(x, axis, excess / 2, excess / 2 + sizes[at]);
    } else {
      pads[axis] = -excess / 2;
      pads[rank + axis] = -excess - pads[axis];
    }
  }
  edit.replace({pads == Integers(2 * rank) ? x : edit.make("Pad", {x, edit.constant(pads)})});
}

void depth_to_space(NodeEditor& edit) {
  const Integers to = result_shape(edit);
  const int64_t block = edit.integer("blocksize", 1);
  const Integers from = edit.fixed_shape(edit.input(0));
  const bool is_depth_first = edit.text("mode", "DCR") == "DCR";
  const Value* blocks =
      edit.reshape(edit.input(0), is_depth_first ? Integers{to[0], block, block, to[1], from[2], from[3]}
                                                 : Integers{to[0], to[1], block, block, from[2], from[3]});
  edit.replace({edit.reshape(
      edit.transpose(blocks, is_depth_first ? Integers{0, 3, 4, 1, 5, 2} : Integers{0, 1, 4, 2, 5, 3}), to)});
}

void space_to_depth(NodeEditor& edit) {
  const Integers to = result_shape(edit);
  const int64_t block = edit.integer("blocksize", 1);
  const Value* blocks = edit.reshape(edit.input(0), {to[0], -1, to[2], block, to[3], block});
  const Integers order = edit.text("mode", "DCR") == "DCR" ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4};
  edit.replace({edit.reshape(edit.transpose(blocks, order), to)});
}

}  // namespace

void add_movement(Decompositions& rules) {
  rules["Slice"] = slice_by_gather;
  rules["Expand"] = rules["Tile"] = repeat_by_gather;
  rules["Where"] = where_by_gather;
  rules["GatherND"] = gather_nd_by_gather;
  rules["Split"] = split_by_slices;
  rules["Trilu"] = rules["com.microsoft.Trilu"] = triangle;
  rules["CenterCropPad"] = center_crop_pad;
  rules["DepthToSpace"] = depth_to_space;
  rules["SpaceToDepth"] = space_to_depth;
  rules["Flatten"] = rules["Squeeze"] =
      rules["Unsqueeze"] = [](NodeEditor& edit) { edit.replace({edit.reshape(edit.input(0), result_shape(edit))}); };
}

}  // namespace onnxray::opsets
