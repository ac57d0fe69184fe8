#include "free_sizes/edits.h"

#include <algorithm>

#include "onnxray/rewrite/editing.h"

namespace onnxray::free_sizes {
namespace {

/// The first slice along the axis, if all are equal bit for bit.
std::optional<Tensor> common_slice(const Tensor& tensor, size_t axis) {
  Sizes shape = tensor.shape();
  const int64_t count = std::exchange(shape[axis], 1);
  if (count == 1) return tensor;
  if (bit_width(tensor.element_type()) < 8) return std::nullopt;
  Tensor slice(tensor.element_type(), shape);
  const auto length =
      static_cast<size_t>(byte_size(tensor.element_type(), element_count(std::span(shape).subspan(axis))));
  for (size_t start = 0; start < slice.bytes().size(); start += length) {
    const auto block = tensor.bytes().subspan(start * static_cast<size_t>(count), length * static_cast<size_t>(count));
    if (!std::ranges::equal(block.first(block.size() - length), block.subspan(length))) return std::nullopt;
    std::ranges::copy(block.first(length), slice.mutable_bytes().subspan(start).begin());
  }
  return slice;
}

}  // namespace

SizeEntry entry_for(int64_t frozen, Layout factors) {
  for (const Factor& factor : factors) frozen /= factor.frozen;
  return {frozen, std::move(factors)};
}

std::optional<Repetition> find_repetition(const Tensor& tensor, const Layout& layout) {
  Repetition repetition;
  Sizes split;
  const auto add_axis = [&](int64_t size, Layout factors) {
    split.push_back(size);
    repetition.repeats.push_back({1, std::move(factors)});
  };
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t size = tensor.shape()[axis];
    repetition.shape.push_back(entry_for(size, on_axis(layout, axis)));
    const Layout& factors = repetition.shape.back().factors;
    int64_t done = 1;
    for (const Factor& factor : factors) {
      if (factor.outer > done) add_axis(factor.outer / done, {});
      add_axis(factor.frozen, {factor});
      done = factor.outer * factor.frozen;
    }
    if (factors.empty() || size > done) add_axis(size / done, {});
  }
  repetition.part = tensor.reshaped(split).clone();
  for (size_t axis = 0; axis < split.size(); ++axis) {
    if (repetition.repeats[axis].factors.empty()) continue;
    std::optional<Tensor> slice = common_slice(repetition.part, axis);
    if (!slice) return std::nullopt;
    repetition.part = std::move(*slice);
  }
  return repetition;
}

const Value& Editor::add(const Node& user, const char* op, const std::vector<ValueRef>& inputs,
                         std::vector<Attribute> attributes) {
  return *model_->graph().add_node(op, inputs, {model_->fresh_name("freed")}, std::move(attributes), &user).output(0);
}

const Value& Editor::element_of(const Node& user, const Value& list, size_t index) {
  return add(user, "Gather", {list, rewrites::add_integers(*model_, user, "axis", {static_cast<int64_t>(index)})});
}

const Value& Editor::write(const Node& user, const SizeList& sizes, const Value* present) {
  std::vector<const Value*> parts;
  rewrites::Integers numbers;
  const auto flush = [&] {
    if (!numbers.empty()) parts.push_back(&rewrites::add_integers(*model_, user, "sizes", std::exchange(numbers, {})));
  };
  for (size_t index = 0; index < sizes.size(); ++index) {
    const SizeEntry& entry = sizes[index];
    if (!entry.is_kept && entry.factors.empty()) {
      numbers.push_back(entry.number);
      continue;
    }
    flush();
    const Value* size = nullptr;
    if (entry.is_kept) size = &element_of(user, *present, index);
    if (entry.number != 1) size = &rewrites::add_integers(*model_, user, "size", {entry.number});
    for (const Factor& factor : entry.factors) {
      const Value*& read = read_sizes_[{factor.witness, factor.witness_axis}];
      if (read == nullptr) read = &element_of(user, add(user, "Shape", {factor.witness}), factor.witness_axis);
      size = size == nullptr ? read : &add(user, "Mul", {size, read});
    }
    parts.push_back(size);
  }
  flush();
  if (parts.size() == 1) return *parts[0];
  return add(user, "Concat", std::vector<ValueRef>(parts.begin(), parts.end()), {{"axis", int64_t{0}}});
}

void Editor::set_sizes(const Node& node, size_t input, const SizeList& sizes) {
  model_->edit(node).set_input(input, write(node, sizes, node.input(input)));
}

void Editor::reshape(const Node& node, const SizeList& target) {
  const Value& sizes = write(node, target, node.input(1));
  if (node.op_type() == "Reshape") return model_->edit(node).set_input(1, sizes);
  model_->edit(node).become("Reshape", {node.input(0), sizes});
}

void Editor::gather_by_rows(const Node& node, const Factor& rows, size_t data_rank, size_t index_rank) {
  const Value* data = node.input(0);
  if (node.op_type() == "Gather") {
    SizeList split{{1, {rows}}, {-1}};
    for (size_t axis = 1; axis < data_rank; ++axis) split.push_back({1, {Factor{Dim::unknown(), 1, data, axis, axis}}});
    const Value& by_rows = add(node, "Reshape", {data, write(node, split)});
    const Value& gathered = add(node, "Gather", {by_rows, node.input(1)}, {{"axis", int64_t{1}}});
    const Value* first = &rewrites::add_constant(*model_, node, "first", Tensor::of<int64_t>({}, {0}));
    return model_->edit(node).become("Gather", {gathered, first}, {{"axis", int64_t{1}}});
  }
  const Value& by_rows = add(node, "Unsqueeze", {data, rewrites::add_integers(*model_, node, "axes", {1})});
  SizeList repeats(index_rank);
  repeats[0].factors = {rows};
  const Value& indices = add(node, "Expand", {node.input(1), write(node, repeats)});
  model_->edit(node).become("GatherND", {by_rows, indices}, {{"batch_dims", int64_t{1}}});
}

void Editor::repeat(const Node& node, size_t input, const Repetition& repetition) {
  const Value* part = &rewrites::add_constant(*model_, node, "part", repetition.part);
  const Value* whole = &add(node, "Expand", {part, write(node, repetition.repeats)});
  if (repetition.shape.size() != repetition.repeats.size())
    whole = &add(node, "Reshape", {whole, write(node, repetition.shape)});
  model_->edit(node).set_input(input, whole);
}

}  // namespace onnxray::free_sizes
