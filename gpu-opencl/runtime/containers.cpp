#include "runtime/containers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "runtime/run.h"

namespace onnxray::opencl {
namespace {

using Operands = std::vector<Held>;

/// The position that an input gives in the sequence of input 0, or else the last. `beyond` is 1 if the end is one.
ptrdiff_t position_in(Run& run, const NodeContext& node, Operands& inputs, size_t input, int64_t beyond) {
  const int64_t length = std::ssize(items_of(node, inputs.at(0)));
  const int64_t position = node.has_input(input) ? run.integer(inputs[input]) : length - 1 + beyond;
  if (position < -length || position >= length + beyond) {
    node.fail(fmt::format("position {} is outside a sequence of {}", position, length));
  }
  return position < 0 ? position + length : position;
}

Operands insert_item(Run& run, const NodeContext& node, Operands inputs) {
  const ptrdiff_t position = position_in(run, node, inputs, 2, 1);
  Operands& items = inputs[0].items;
  if (!items.empty() && items[0].type != inputs.at(1).type) node.fail("the tensor and the sequence differ in type");
  items.insert(items.begin() + position, inputs.at(1));
  inputs.resize(1);
  return inputs;
}

Operands erase_item(Run& run, const NodeContext& node, Operands inputs) {
  const ptrdiff_t position = position_in(run, node, inputs, 1, 0);
  inputs[0].items.erase(inputs[0].items.begin() + position);
  inputs.resize(1);
  return inputs;
}

Operands take_item(Run& run, const NodeContext& node, Operands inputs) {
  const ptrdiff_t position = position_in(run, node, inputs, 1, 0);
  return {inputs[0].items[position]};
}

Operands count_items(Run& /*run*/, const NodeContext& node, Operands inputs) {
  return {Held::of(Tensor::of<int64_t>({}, {std::ssize(items_of(node, inputs.at(0)))}))};
}

Operands collect_items(Run& /*run*/, const NodeContext& /*node*/, Operands inputs) {
  return {Held::sequence(std::move(inputs))};
}

Operands split_to_items(Run& run, const NodeContext& node, Operands inputs) {
  Held& whole = inputs.at(0);
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), whole.shape.size());
  const int64_t total = whole.shape[axis];
  const Tensor split = node.has_input(1) ? run.on_host(inputs[1]).tensor() : Tensor::of<int64_t>({}, {1});
  Sizes sizes = split.to_vector<int64_t>();
  if (split.rank() == 0) {
    const int64_t chunk = sizes[0];
    if (chunk < 1) node.fail("the size of a chunk must be positive");
    sizes.assign(total / chunk, chunk);
    if (total % chunk != 0) sizes.push_back(total % chunk);
  }
  Operands items;
  int64_t first = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || size > total - first) break;
    Held part = run.slice(whole, axis, std::exchange(first, first + size), size);
    items.push_back(node.has_input(1) || node.flag("keepdims") ? std::move(part) : without_axis(std::move(part), axis));
  }
  if (first != total || items.size() != sizes.size()) {
    node.fail(fmt::format("the sizes [{}] do not add up to {}", fmt::join(sizes, ", "), total));
  }
  return {Held::sequence(std::move(items))};
}

Operands join_items(Run& run, const NodeContext& node, Operands inputs) {
  Operands& items = items_of(node, inputs.at(0));
  if (items.empty()) node.fail("the sequence is empty");
  const auto axis = node.attribute<int64_t>("axis");
  if (node.flag("new_axis")) return {stack_tensors(run, node, std::move(items), axis)};
  const size_t position = node.axis(axis, items[0].shape.size());
  return {run.concatenate(std::move(items), position)};
}

Operands wrap_optional(Run& /*run*/, const NodeContext& /*node*/, Operands inputs) { return inputs; }

Operands test_optional(Run& /*run*/, const NodeContext& /*node*/, Operands inputs) {
  return {Held::of(Tensor::of<bool>({}, {!inputs.empty() && inputs[0].kind != Datum::Kind::None}))};
}

Operands unwrap_optional(Run& /*run*/, const NodeContext& node, Operands inputs) {
  if (inputs.at(0).kind == Datum::Kind::None) node.fail("the optional is empty");
  return inputs;
}

}  // namespace

Routine find_container_routine(std::string_view name) {
  static constexpr auto routines = std::to_array<std::pair<std::string_view, Routine>>({
      {"ConcatFromSequence", join_items},
      {"Optional", wrap_optional},
      {"OptionalGetElement", unwrap_optional},
      {"OptionalHasElement", test_optional},
      {"SequenceAt", take_item},
      {"SequenceConstruct", collect_items},
      {"SequenceEmpty", collect_items},
      {"SequenceErase", erase_item},
      {"SequenceInsert", insert_item},
      {"SequenceLength", count_items},
      {"SplitToSequence", split_to_items},
  });
  const auto* found =
      std::find_if(routines.begin(), routines.end(), [&](const auto& entry) { return entry.first == name; });
  return found != routines.end() ? found->second : nullptr;
}

std::vector<Held>& items_of(const NodeContext& node, Held& sequence) {
  if (sequence.kind != Datum::Kind::Sequence) node.fail("the first input must be a sequence");
  return sequence.items;
}

Held stack_tensors(Run& run, const NodeContext& node, std::vector<Held> tensors, int64_t axis) {
  const Sizes first = tensors.front().shape;
  const size_t position = node.axis(axis, first.size() + 1);
  Sizes shape = first;
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(position), 1);
  for (Held& tensor : tensors) {
    if (tensor.kind != Datum::Kind::Tensor || tensor.shape != first) node.fail("the tensors to stack differ in shape");
    tensor = Run::reshaped(std::move(tensor), shape);
  }
  return run.concatenate(std::move(tensors), position);
}

Held without_axis(Held tensor, size_t axis) {
  Sizes shape = tensor.shape;
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  return Run::reshaped(std::move(tensor), std::move(shape));
}

}  // namespace onnxray::opencl
