// Operators that keep the order of the elements: Identity, Flatten, Squeeze and Unsqueeze.

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"

namespace onnxray::ops::tensors {
namespace {

void infer_identity(ShapeContext& node) { node.set_output(0, node.input(0).inferred()); }

void run_identity(KernelContext& node) { node.set_output(0, node.input_datum(0)); }

void infer_flatten(ShapeContext& node) {
  const auto axis = node.attribute<int64_t>("axis");
  if (!node.input(0).has_rank()) {
    const std::string reason = "the input's rank is unknown";
    return node.set_shape(0, {axis == 0 ? Dim(1) : node.unknown_size(reason), node.unknown_size(reason)});
  }
  const std::span<const Dim> shape = node.input(0).shape();
  const size_t cut = axis == std::ssize(shape) ? shape.size() : node.axis(axis, shape.size());
  node.set_shape(0, {product(shape.first(cut)), product(shape.subspan(cut))});
  keeps_all_elements(node);
}

/// The axes of Squeeze or Unsqueeze, from the attribute or the input; nothing if they are not known.
std::optional<Sizes> listed_axes(const ShapeContext& node) {
  if (node.has_input(1)) return node.input(1).known_integers();
  return node.attribute<Sizes>("axes", {});
}

/// The sizes that are not 1, if that is decided for each.
std::optional<Shape> without_ones(const ShapeContext& node, const Shape& shape) {
  Shape kept;
  for (const Dim& size : shape) {
    const Truth is_one = node.facts().decide(eq(size, 1));
    if (is_one == Truth::Unknown) return std::nullopt;
    if (is_one == Truth::No) kept.push_back(size);
  }
  return kept;
}

/// The shape that is left when it is known how many axes go or come, but not which.
Shape shape_of_rank(ShapeContext& node, int64_t rank) {
  if (rank < 0) node.fail("there are more axes to remove than the input has");
  const std::optional<Shape> kept = without_ones(node, node.input(0).shape());
  if (kept && kept->empty()) return Shape(rank, 1);
  if (kept && std::ssize(*kept) == rank) return *kept;
  return unknown_sizes(node, rank, "the axes are not known");
}

void infer_squeeze(ShapeContext& node) {
  const Shape& input = node.input(0).shape();
  const std::optional<Sizes> axes = listed_axes(node);
  const std::optional<size_t> count = axes ? axes->size() : list_length(node.input(1));
  if (!count) node.give_up("the number of axes is unknown");
  Shape shape;
  if (*count == 0) {
    std::optional<Shape> kept = without_ones(node, input);
    if (!kept) node.rank_varies("the rank depends on which sizes of " + to_string(input) + " are 1; list the axes");
    shape = std::move(*kept);
  } else if (!axes) {
    if (*count > 1) node.give_up("the axes are not known, and one may be listed twice");
    shape = shape_of_rank(node, std::ssize(input) - 1);
  } else {
    std::vector<bool> removed(input.size());
    for (const int64_t axis : *axes) removed[node.axis(axis, input.size())] = true;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      if (removed[axis]) {
        node.require(eq(input[axis], 1), "an axis that is removed must have size 1");
      } else {
        shape.push_back(input[axis]);
      }
    }
  }
  node.set_shape(0, std::move(shape));
  keeps_all_elements(node);
}

void infer_unsqueeze(ShapeContext& node) {
  Shape shape = node.input(0).shape();
  if (const std::optional<Sizes> listed = node.has_input(1) ? listed_axes(node) : node.attribute<Sizes>("axes")) {
    std::vector<size_t> axes = node.axes(*listed, shape.size() + listed->size());
    std::ranges::sort(axes);
    for (const size_t axis : axes) shape.insert(shape.begin() + axis, 1);
  } else {
    const std::optional<size_t> count = list_length(node.input(1));
    if (!count) node.give_up("the number of axes is unknown");
    shape = shape_of_rank(node, shape.size() + *count);
  }
  node.set_shape(0, std::move(shape));
  keeps_all_elements(node);
}

}  // namespace

void register_views(Registry& registry) {
  registry.op("", "Identity", {1})
      .inputs(1)
      .outputs(1)
      .deterministic()
      .view()
      .passes_on({0})
      .shape(infer_identity)
      .kernel(run_identity);

  const auto view = [&](std::string_view name, OpsetRange opsets, ShapeRule rule) {
    return define(registry, name, opsets).inputs(1).view().passes_on({0}).shape(std::move(rule)).kernel(copy_input);
  };
  view("Flatten", {1}, infer_flatten).attribute("axis", 1);
  view("Squeeze", {1, 12}, infer_squeeze).attributes({"axes"});
  view("Squeeze", {13}, infer_squeeze).inputs(1, 2).axes_inputs({1});
  view("Unsqueeze", {1, 12}, infer_unsqueeze).attributes({"axes"});
  view("Unsqueeze", {13}, infer_unsqueeze).inputs(2).axes_inputs({1});
}

}  // namespace onnxray::ops::tensors
