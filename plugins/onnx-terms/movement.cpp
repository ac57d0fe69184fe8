// Operators that move elements. Reshape and its like need no rule, as they are views.

#include <algorithm>
#include <numeric>

#include "onnx-terms/rules.h"

namespace onnxray::term_rules {
namespace {

size_t axis_of(TermContext& node) {
  return node.axis(node.attribute<int64_t>("axis"), node.shape(node.input(0)).size());
}

/// The axes that an input lists, or else the first `count`.
std::vector<size_t> listed_axes(const TermContext& node, size_t input, size_t count) {
  std::vector<int64_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return node.axes(node.has_input(input) ? node.integers(node.input(input)) : axes, node.shape(node.input(0)).size());
}

void identity(TermContext& node) { node.set_output(0, node.input(0)); }

void transpose(TermContext& node) {
  node.covers({"perm"});
  std::vector<int64_t> reversed(node.shape(node.input(0)).size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  node.set_output(0, node.transposed(node.input(0), node.axes(node.attribute("perm", reversed), reversed.size())));
}

void expand(TermContext& node) { node.set_output(0, node.expanded(node.input(0), node.output_shape(0))); }

void constant_of_shape(TermContext& node) {
  node.covers({"value"});
  const Tensor value =
      node.has_attribute("value") ? node.attribute<TensorPtr>("value")->load() : Tensor(ElementType::Float, {});
  node.set_output(0, node.expanded(node.constant(value.reshaped({})), node.output_shape(0)));
}

void tile(TermContext& node) {
  const std::vector<Dim> repeats = node.sizes(node.input(1));
  const Shape& shape = node.shape(node.input(0));
  if (repeats.size() != shape.size()) return;
  Shape spaced;
  Shape repeated;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    spaced.insert(spaced.end(), {1, shape[axis]});
    repeated.insert(repeated.end(), {repeats[axis], shape[axis]});
  }
  node.set_output(0,
                  node.reshaped(node.expanded(node.reshaped(node.input(0), spaced), repeated), node.output_shape(0)));
}

void slice(TermContext& node) {
  const std::vector<Dim> starts = node.sizes(node.input(1));
  const std::vector<size_t> axes = listed_axes(node, 3, starts.size());
  const std::vector<int64_t> steps = node.has_input(4) ? node.integers(node.input(4)) : Sizes(axes.size(), 1);
  const Shape shape = node.output_shape(0);
  if (axes.size() != starts.size() || steps.size() != starts.size()) return;
  Term term = node.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_from_front = node.proves(ge(starts[i], 0));
    if (steps[i] < 1 || (!is_from_front && !node.proves(lt(starts[i], 0)))) return;
    // A start beyond the axis leaves no element, so it need not be clamped.
    const Dim start = is_from_front ? starts[i] : max(starts[i] + node.shape(term)[axes[i]], 0);
    term = node.sliced(term, axes[i], start, steps[i], shape[axes[i]]);
  }
  node.set_output(0, term);
}

void split(TermContext& node) {
  node.covers({"axis", "split", "num_outputs"});
  const size_t axis = axis_of(node);
  Dim start;
  for (size_t output = 0; output < node.output_count(); ++output) {
    const Dim size = node.output_shape(output)[axis];
    node.set_output(output, node.sliced(node.input(0), axis, start, 1, size));
    start += size;
  }
}

void gather(TermContext& node) {
  node.covers({"axis"});
  const size_t axis = axis_of(node);
  const Term& data = node.input(0);
  const Term& indices = node.input(1);
  const Dim& length = node.shape(data)[axis];
  if (indices.content && indices.content->size() == 1) {
    const int64_t index = node.integers(indices)[0];
    const Dim start = index < 0 ? length + index : index;
    if (node.proves(ge(start, 0)) && node.proves(lt(start, length)))
      return node.set_output(0, node.reshaped(node.sliced(data, axis, start, 1, 1), node.output_shape(0)));
  }
  node.set_output(0, node.function("Gather", {data, indices, integers_term(node, {static_cast<int64_t>(axis)})}));
}

void concat(TermContext& node) {
  node.covers({"axis"});
  std::vector<Term> parts = node.inputs();
  const size_t axis = axis_of(node);
  const auto is_filled = [&](const Term& part) { return node.shape(part).at(axis) != 0; };
  if (std::ranges::count_if(parts, is_filled) == 1) {
    const Term& only = *std::ranges::find_if(parts, is_filled);
    if (node.shape(only) == node.output_shape(0)) return node.set_output(0, only);
  }
  parts.push_back(integers_term(node, {static_cast<int64_t>(axis)}));
  node.set_output(0, node.function("Concat", std::move(parts)));
}

void pad(TermContext& node) {
  node.covers({"mode"});
  const size_t rank = node.shape(node.input(0)).size();
  const std::vector<size_t> axes = listed_axes(node, 3, rank);
  const std::vector<int64_t> listed = node.integers(node.input(1));
  if (listed.size() != 2 * axes.size()) return;
  std::vector<int64_t> pads(2 * rank);
  for (size_t i = 0; i < listed.size(); ++i) pads[axes[i % axes.size()] + i / axes.size() * rank] = listed[i];
  if (std::ranges::count(pads, 0) == std::ssize(pads)) return identity(node);

  const auto& mode = node.attribute<std::string>("mode");
  const auto is_zero = [](const Term& term) {
    return term.content && term.element_type != ElementType::String && term.content->size() == 1 &&
           std::ranges::all_of(term.content->load().bytes(), [](std::byte byte) { return byte == std::byte{0}; });
  };
  const bool fills_zeros = mode == "constant" && (!node.has_input(2) || is_zero(node.input(2)));
  std::vector<Term> operands = {node.input(0), integers_term(node, pads)};
  if (fills_zeros && std::ranges::min(pads) >= 0) return node.set_output(0, node.function(zero_pad, operands));
  if (node.has_input(2)) operands.push_back(node.input(2));
  node.set_output(0, node.function("Pad " + mode, operands));
}

}  // namespace

void register_movement(Registry& registry) {
  attach_each<Terms>(registry, "", {"Concat"}, concat, {4});
  attach_each<Terms>(registry, "", {"ConstantOfShape"}, constant_of_shape, {9});
  attach_each<Terms>(registry, "", {"Expand"}, expand, {8});
  attach_each<Terms>(registry, "", {"Gather"}, gather);
  attach_each<Terms>(registry, "", {"Identity"}, identity);
  attach_each<Terms>(registry, "", {"Pad"}, pad, {11});
  attach_each<Terms>(registry, "", {"Slice"}, slice, {10});
  attach_each<Terms>(registry, "", {"Split"}, split, {2});
  attach_each<Terms>(registry, "", {"Tile"}, tile, {6});
  attach_each<Terms>(registry, "", {"Transpose"}, transpose);
}

}  // namespace onnxray::term_rules
