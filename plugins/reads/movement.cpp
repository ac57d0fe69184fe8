// Operators that move, select or make elements.

#include <numeric>

#include "reads/rules.h"

namespace onnxray::ops::reads {
namespace {

std::vector<size_t> permutation_of(const TypedContext& node) {
  const size_t rank = node.input_shape(0).size();
  Sizes reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const auto order = node.attribute<Sizes>("perm", reversed);
  if (order.size() != rank || node.output_shape().size() != rank) node.fail("perm does not fit the shapes");
  return node.axes(order, rank);
}

void read_transposed(ReadContext& node) {
  const std::vector<size_t> order = permutation_of(node);
  AxisReads axes(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) axes[order[axis]] = node.same(axis);
  node.reads(0, 0, std::move(axes));
}

Element transposed_element(ElementContext& node) {
  const std::vector<size_t> order = permutation_of(node);
  Shape place(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) place[order[axis]] = node.place()[axis];
  return node.input(0, std::move(place));
}

/// Where a slice starts on an axis of `size`, given that it takes an element.
Dim slice_start(const TypedContext& node, const Dim& start, const Dim& size, bool is_forward) {
  constexpr int64_t beyond_any_axis = int64_t{1} << 62;
  if (start.is_integer() && (start.integer() >= beyond_any_axis || start.integer() <= -beyond_any_axis))
    return start.integer() > 0 ? size - 1 : 0;
  const Truth from_front = node.facts().decide(ge(start, 0));
  if (from_front == Truth::Unknown) return Dim::unknown();
  if (from_front == Truth::Yes) return is_forward ? start : node.facts().simplify(min(start, size - 1));
  return node.facts().simplify(max(start + size, 0));
}

/// The place in the input of a Slice's element at `place`.
Shape sliced_place(const TypedContext& node, Shape place) {
  const Shape& shape = node.input_shape(0);
  Shape starts = node.has_input(1) ? node.integers(1) : Shape();
  for (const int64_t start : node.attribute<Sizes>("starts", {})) starts.emplace_back(start);
  Sizes listed(starts.size());
  std::iota(listed.begin(), listed.end(), 0);
  const std::vector<size_t> axes =
      node.axes(node.has_input(3) ? node.known_integers(3) : node.attribute<Sizes>("axes", listed), shape.size());
  const Sizes steps = node.has_input(4) ? node.known_integers(4) : Sizes(starts.size(), 1);
  if (axes.size() != starts.size() || steps.size() != starts.size() || place.size() != shape.size())
    node.fail("the lists do not fit the shapes");
  for (size_t i = 0; i < axes.size(); ++i)
    place[axes[i]] = slice_start(node, starts[i], shape[axes[i]], steps[i] > 0) + place[axes[i]] * steps[i];
  return place;
}

void read_sliced(ReadContext& node) {
  AxisReads axes;
  for (const Dim& at : sliced_place(node, Shape(node.input_shape(0).size(), node.position())))
    axes.push_back({axes.size(), at, at});
  node.reads(0, 0, std::move(axes));
}

AxisReads shifted_axes(const ReadContext& node, size_t rank, size_t axis, const Dim& shift) {
  AxisReads axes = node.same_axes(rank);
  axes[axis].first = axes[axis].last = node.position() + shift;
  return axes;
}

/// Concat of the inputs from `first` on, `step` apart.
Reads::Value concatenating(size_t first, size_t step) {
  return [=](ReadContext& node) {
    const size_t rank = node.output_shape().size();
    const size_t axis = node.axis(node.attribute<int64_t>("axis", 1), rank);
    Dim offset;
    for (size_t input = first; input < node.input_count(); input += step) {
      node.reads(0, input, shifted_axes(node, rank, axis, -offset));
      offset += node.input_shape(input)[axis];
    }
  };
}

Element concatenated_element(ElementContext& node) {
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 1), node.place().size());
  Shape place = node.place();
  std::optional<Element> all;
  for (size_t input = 0; input < node.input_count(); ++input) {
    const Dim& size = shape_with_rank(node, input, place.size())[axis];
    if (!node.proves(lt(place[axis], 0)) && !node.proves(ge(place[axis], size)) && size != 0) {
      const Element own = node.input(input, place);
      all = all ? Element::either(*all, own) : own;
    }
    place[axis] -= size;
  }
  return all.value_or(Element{});
}

void read_split(ReadContext& node) {
  const size_t rank = node.input_shape(0).size();
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 0), rank);
  Dim offset;
  for (size_t output = 0; output < node.output_count(); ++output) {
    node.reads(output, 0, shifted_axes(node, rank, axis, offset));
    offset += node.output_shape(output)[axis];
  }
}

void read_tiled(ReadContext& node) {
  const Shape& from = shape_with_rank(node, 0, node.output_shape().size());
  AxisReads axes(from.size());
  for (size_t axis = 0; axis < node.output_shape().size(); ++axis) {
    if (node.is_same(from[axis], node.output_shape()[axis])) axes[axis] = node.same(axis);
  }
  node.reads(0, 0, std::move(axes));
}

Element tiled_element(ElementContext& node) {
  Shape place = node.place();
  const Shape& from = shape_with_rank(node, 0, place.size());
  for (size_t axis = 0; axis < place.size(); ++axis) {
    if (!node.is_same(from[axis], node.output_shape()[axis])) place[axis] = mod(place[axis], from[axis]);
  }
  return node.input(0, std::move(place));
}

void read_padded(ReadContext& node) {
  const size_t rank = node.input_shape(0).size();
  Shape pads = node.has_input(1) ? node.integers(1) : Shape();
  for (const int64_t pad : node.attribute<Sizes>("pads", {})) pads.emplace_back(pad);
  Sizes listed(rank);
  std::iota(listed.begin(), listed.end(), 0);
  const std::vector<size_t> padded = node.axes(node.has_input(3) ? node.known_integers(3) : listed, rank);
  if (pads.size() != 2 * padded.size()) node.fail("the pads do not fit the axes");
  const auto mode = node.attribute<std::string>("mode", "constant");
  // A copy comes from as far inside the border as it lies outside, or from the border itself.
  const int64_t depth = mode == "constant" ? 0 : mode == "edge" ? 1 : 2;
  AxisReads axes = node.same_axes(rank);
  for (size_t i = 0; i < padded.size(); ++i) {
    const Dim& before = pads[i];
    const Dim& after = pads[i + padded.size()];
    if (before == 0 && after == 0) continue;
    const Dim at = node.position() - before;
    const bool is_local = depth == 0 || (mode != "wrap" && node.proves(ge(before, 0)) && node.proves(ge(after, 0)));
    axes[padded[i]] = is_local ? AxisRead{padded[i], at - depth * after, at + depth * before} : AxisRead{};
  }
  node.reads(0, 0, std::move(axes));
}

/// The position on an axis of `size` that an index stands for.
Dim indexed_position(const ElementContext& node, const Dim& index, const Dim& size) {
  if (node.proves(ge(index, 0))) return index;
  return node.proves(lt(index, 0)) ? index + size : Dim::unknown();
}

void read_gathered(ReadContext& node) {
  const Shape& data = node.input_shape(0);
  const size_t count = node.input_shape(1).size();
  const size_t gathered = node.axis(node.attribute<int64_t>("axis", 0), data.size());
  AxisReads axes;
  for (size_t axis = 0; axis < data.size(); ++axis)
    axes.push_back(axis == gathered ? node.indexed_by(1, data[axis])
                                    : node.same(axis < gathered ? axis : axis + count - 1));
  if (axes[gathered].axis) *axes[gathered].axis += gathered;
  node.reads(0, 0, std::move(axes));
  AxisReads indices;
  for (size_t axis = 0; axis < count; ++axis) indices.push_back(node.same(gathered + axis));
  node.reads(0, 1, std::move(indices));
}

Element gathered_element(ElementContext& node) {
  const Shape& data = node.input_shape(0);
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 0), data.size());
  Shape place = node.place();
  if (place.size() + 1 != data.size() + node.input_shape(1).size()) return {};
  const auto first = place.begin() + static_cast<ptrdiff_t>(axis);
  const auto end = first + std::ssize(node.input_shape(1));
  const Dim position = indexed_position(node, node.input(1, {first, end}).formula, data[axis]);
  place.insert(place.erase(first, end), position);
  return node.input(0, std::move(place));
}

void read_gathered_elements(ReadContext& node) {
  const Shape& data = node.input_shape(0);
  const size_t axis = node.axis(node.attribute<int64_t>("axis", 0), data.size());
  AxisReads axes = node.same_axes(data.size());
  node.reads(0, 1, axes);
  axes[axis] = node.indexed_by(1, data[axis]);
  node.reads(0, 0, std::move(axes));
}

/// How GatherND divides the axes of its data: the batch, then those that the indices name, then the rest.
struct IndexedAxes {
  explicit IndexedAxes(const TypedContext& node)
      : data(node.input_shape(0)),
        listing(shape_with_rank(node, 1, 1).size() - 1),
        batch(static_cast<size_t>(node.attribute<int64_t>("batch_dims", 0))),
        end(batch + static_cast<size_t>(node.input_shape(1).back().integer())) {
    if (batch > listing || end > data.size() || node.output_shape().size() + end != listing + data.size())
      node.fail("the indices do not fit the data");
  }

  const Shape& data;
  size_t listing;  ///< how many axes of the output are the indices'
  size_t batch;
  size_t end;
};

void read_gathered_nd(ReadContext& node) {
  const auto [data, listing, batch, end] = IndexedAxes(node);
  AxisReads axes = node.same_axes(batch);
  for (size_t axis = batch; axis < data.size(); ++axis) {
    axes.push_back(axis < end ? node.indexed_by(1, data[axis], static_cast<int64_t>(axis - batch))
                              : node.same(listing + axis - end));
  }
  // ONNX Runtime takes a batch that is a multiple of the data's.
  for (size_t axis = 0; axis < batch; ++axis) {
    if (!node.is_same(data[axis], node.input_shape(1)[axis])) node.fail("the batches may differ");
  }
  node.reads(0, 0, std::move(axes));
  node.reads(0, 1, leading_axes(node, 1, listing));
}

Element gathered_nd_element(ElementContext& node) {
  const auto [data, listing, batch, end] = IndexedAxes(node);
  Shape entry = node.place();
  entry.resize(listing + 1);
  Shape place;
  for (size_t axis = 0; axis < data.size(); ++axis) {
    if (axis < batch || axis >= end) {
      place.push_back(node.place()[axis < batch ? axis : listing + axis - end]);
      continue;
    }
    entry.back() = static_cast<int64_t>(axis - batch);
    place.push_back(indexed_position(node, node.input(1, entry).formula, data[axis]));
  }
  return node.input(0, std::move(place));
}

Reads::Value moving_blocks(bool to_space) {
  return [to_space](ReadContext& node) {
    const int64_t block = node.attribute<int64_t>("blocksize");
    const Dim first = to_space ? floor_div(node.position(), block) : node.position() * block;
    const Dim last = to_space ? first : first + block - 1;
    node.reads(0, 0, {node.same(0), {}, {2, first, last}, {3, first, last}});
  };
}

Element triangle_element(ElementContext& node) {
  const Shape& place = node.place();
  if (place.size() < 2) return {};
  const Dim diagonal = node.has_input(1) ? node.integers(1).at(0) : 0;
  const Dim offset = place.back() - place[place.size() - 2];
  const Truth is_kept = node.decide(node.flag("upper") ? ge(offset, diagonal) : le(offset, diagonal));
  if (is_kept == Truth::No) return Element::number(0);
  return is_kept == Truth::Yes ? node.input(0) : Element::either(node.input(0), Element::number(0));
}

}  // namespace

void register_movement(Registry& registry) {
  const auto both = [&](std::string_view name, const Reads::Value& reads, const Elements::Value& elements) {
    registry.attach<Reads>("", name, reads);
    registry.attach<Elements>("", name, elements);
  };
  both("Transpose", read_transposed, transposed_element);
  both("Slice", read_sliced, [](ElementContext& node) { return node.input(0, sliced_place(node, node.place())); });
  both("Concat", concatenating(0, 1), concatenated_element);
  both("Tile", read_tiled, tiled_element);
  both("Gather", read_gathered, gathered_element);
  both("GatherND", read_gathered_nd, gathered_nd_element);
  attach_each<Reads>(registry, microsoft, {"QLinearConcat"}, concatenating(2, 3));
  attach_each<Reads>(registry, "", {"Split"}, read_split);
  attach_each<Reads>(registry, "", {"Pad"}, read_padded, {2});
  attach_each<Reads>(registry, "", {"GatherElements"}, read_gathered_elements);
  attach_each<Reads>(registry, "", {"DepthToSpace"}, moving_blocks(true));
  attach_each<Reads>(registry, "", {"SpaceToDepth"}, moving_blocks(false));
  attach_each<Reads>(registry, "", {"Scatter", "ScatterElements", "ScatterND"},
                     [](ReadContext& node) { keep_leading(node, node.input_shape(0).size()); });
  attach_each<Reads>(registry, "", {"OneHot"}, [](ReadContext& node) {
    AxisReads axes = node.same_axes(node.output_shape().size());
    axes.erase(axes.begin() + static_cast<ptrdiff_t>(node.axis(node.attribute<int64_t>("axis", -1), axes.size())));
    node.reads(0, 0, std::move(axes));
  });
  attach_each<Reads>(registry, "", {"If"}, &ReadContext::takes_branch);

  attach_each<Elements>(registry, "", {"Trilu"}, triangle_element);
  attach_each<Elements>(registry, "", {"Range"}, [](ElementContext& node) {
    if (!is_integer(node.output_type())) return Element{};
    return Element::integer(node.integers(0).at(0) + node.place().at(0) * node.integers(2).at(0));
  });
  attach_each<Elements>(registry, "", {"ConstantOfShape"}, [](ElementContext& node) {
    const TensorPtr value = node.attribute<TensorPtr>("value", nullptr);
    return Element::number(value ? value->load().item<double>() : 0);
  });
}

}  // namespace onnxray::ops::reads
