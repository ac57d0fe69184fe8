// Concat and Split.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/joined_size.h"
#include "onnxray/stream.h"

namespace onnxray::ops::tensors {
namespace {

void infer_concat(ShapeContext& node) {
  std::vector<size_t> inputs = first_axes(node.input_count());
  node.set_type(0, node.require_same_type(inputs));
  const auto ranked = std::ranges::find_if(inputs, [&](size_t input) { return node.input(input).has_rank(); });
  const size_t rank = node.input(ranked == inputs.end() ? 0 : *ranked).rank();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), rank);

  std::vector<const Shape*> parts;
  parts.reserve(inputs.size());
  for (const size_t input : inputs) parts.push_back(&node.input(input).with_rank(rank).shape());
  Shape shape(rank);
  for (const Shape* part : parts) shape[axis] += (*part)[axis];
  for (size_t other = 0; other < rank; ++other) {
    if (other != axis) shape[other] = shared_size(node, parts, axis, other);
  }
  node.set_shape(0, shape);

  const auto is_filled_if_output_is = [&](const Shape& part) {
    return std::ranges::all_of(first_axes(rank),
                               [&](size_t i) { return part[i] == shape[i] || node.proves(ge(part[i], 1)); });
  };
  for (const size_t input : inputs) {
    const std::vector<Dim>& own = node.input(input).inferred().occurring;
    if (own.empty() || !is_filled_if_output_is(*parts[input])) continue;
    std::vector<Dim>& all = node.output(0).occurring;
    for (const Dim& number : own) {
      if (std::ssize(all) < Inferred::max_elements && std::ranges::find(all, number) == all.end())
        all.push_back(number);
    }
  }
  const auto is_column = [&](const Shape* part) { return part->back() == 1; };
  if (axis + 1 == rank && !node.output(0).occurring.empty() && std::ranges::all_of(parts, is_column) &&
      std::ranges::all_of(parts, [&](const Shape* part) { return *part == *parts[0]; })) {
    for (const size_t input : inputs) node.output(0).columns.push_back(node.input(input).inferred().occurring);
  }
  node.moves_elements(std::move(inputs));
}

void run_concat(KernelContext& node) {
  Tensor y = node.output(0);
  if (y.size() == 0) return;
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), y.rank());
  const AxisSplit split(y.shape(), axis);
  int64_t position = 0;
  for (size_t input = 0; input < node.input_count(); ++input) {
    const Tensor& part = node.input(input);
    const int64_t block = part.shape()[axis] * split.inner;
    if (part.size() != split.outer * block) node.fail(fmt::format("input {} is empty, and leaves a gap", input));
    for (int64_t row = 0; row < split.outer; ++row)
      y.copy_from(part, row * block, split.offset(row, position, 0), block);
    position += part.shape()[axis];
  }
}

/// The lengths that the node lists, if any.
Shape listed_lengths(ShapeContext& node, const Dim& size) {
  if (!node.has_input(1)) return as_dims(node.attribute<Sizes>("split", {}));
  if (list_length(node.input(1))) return whole_numbers(node, node.input(1));
  Shape lengths(node.output_count());
  for (Dim& length : lengths) length = node.data_dependent(size);
  return lengths;
}

Shape split_lengths(ShapeContext& node, const Dim& size) {
  const auto count = static_cast<int64_t>(node.output_count());
  Shape lengths = listed_lengths(node, size);
  if (!lengths.empty()) {
    if (std::ssize(lengths) != count)
      node.fail(fmt::format("there are {} lengths for {} outputs", lengths.size(), count));
    Dim total;
    for (const Dim& length : lengths) {
      node.require(ge(length, 0), "a length must not be negative");
      total += length;
    }
    if (total.is_unknown() && std::ranges::all_of(lengths, &Dim::is_integer))
      node.fail("the sum of the lengths overflows");
    node.require_equal(total, size, "the sum of the lengths and the input's size");
  } else if (node.has_attribute("num_outputs")) {
    if (node.attribute<int64_t>("num_outputs") != count) node.fail("num_outputs is not the number of outputs");
    lengths.assign(count, ceil_div(size, count));
    lengths.back() = size - (count - 1) * lengths[0];
    node.require(ge(lengths.back(), 0), "the input must be long enough for all parts but the last to be full");
  } else {
    node.require(divisible(size, count), "the input must split into equal parts");
    lengths.assign(count, floor_div(size, count));
  }
  return lengths;
}

void infer_split(ShapeContext& node) {
  Shape shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  const Shape lengths = split_lengths(node, shape[axis]);
  for (size_t output = 0; output < lengths.size(); ++output) {
    shape[axis] = lengths[output];
    node.set_shape(output, shape);
  }
  node.moves_elements({0});
}

void run_split(KernelContext& node) {
  const Tensor& x = node.input(0);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), x.rank());
  // An omitted output has no shape, but takes its share of the input.
  const Sizes listed = node.has_input(1) ? node.input(1).to_vector<int64_t>() : node.attribute<Sizes>("split", {});
  const int64_t even = ceil_div(x.shape()[axis], static_cast<int64_t>(node.output_count())).integer();
  std::vector<Runs> runs;
  for (size_t outer = 0; outer <= axis; ++outer) runs.push_back({{0, 0, x.shape()[outer]}});
  for (size_t output = 0; output < node.output_count(); ++output) {
    if (node.has_output(output)) {
      const Tensor part = node.output(output);
      runs[axis][0].count = part.shape()[axis];
      copy_runs(x, runs, part);
    }
    runs[axis][0].from += std::min(listed.empty() ? even : listed[output], x.shape()[axis] - runs[axis][0].from);
  }
}

}  // namespace

void register_concat(Registry& registry) {
  const auto concat = [&](OpsetRange opsets) {
    return define(registry, "Concat", opsets)
        .inputs(1, Operator::many)
        .passes_on(Positions::all())
        .shape(infer_concat)
        .with<Extends>({{0, 0}})
        .kernel(run_concat);
  };
  concat({1, 3}).attribute("axis", 1);
  concat({4}).attributes({"axis"});

  const auto split = [&](OpsetRange opsets) {
    return define(registry, "Split", opsets)
        .outputs(1, Operator::many)
        .attribute("axis", 0)
        .passes_on({0})
        .shape(infer_split)
        .kernel(run_split);
  };
  split({1, 1}).inputs(1, 2).size_inputs({1}).attributes({"split"});
  split({2, 12}).inputs(1).attributes({"split"});
  split({13, 17}).inputs(1, 2).size_inputs({1});
  split({18}).inputs(1, 2).size_inputs({1}).attributes({"num_outputs"});
}

}  // namespace onnxray::ops::tensors
