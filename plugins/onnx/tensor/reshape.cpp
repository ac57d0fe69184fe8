// Reshape. An entry of its target is a size, 0 for the input's size on that axis, or -1 for what is left.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"

namespace onnxray::ops::tensors {
namespace {

bool is_positive(const ShapeContext& node, const Dim& size) { return node.proves(ge(size, 1)); }

Shape without_axis(Shape shape, size_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

/// Takes the sizes that both shapes have out of them, and returns those. This keeps products short.
Shape cancel_common_sizes(Shape& a, Shape& b) {
  Shape common;
  std::erase_if(a, [&](const Dim& size) {
    const auto twin = std::ranges::find(b, size);
    if (twin == b.end()) return false;
    b.erase(twin);
    common.push_back(size);
    return true;
  });
  return common;
}

/// The size that makes `others` hold the elements of `input`. None of `others` may be 0.
Dim remaining_size(ShapeContext& node, Shape input, Shape others) {
  cancel_common_sizes(input, others);
  const Dim total = node.facts().simplify(product(input));
  const Dim part = node.facts().simplify(product(others));
  node.require(divisible(total, part), "the target's sizes must divide the number of elements");
  return floor_div(total, part);
}

void require_same_count(ShapeContext& node, Shape input, Shape output) {
  const Dim had = product(input);
  const Dim wanted = product(output);
  if (had == wanted) return;
  if (had.is_integer() && wanted.is_integer()) {
    node.fail(fmt::format("the input {} and the target {} have {} and {} elements", printable(to_string(input)),
                          printable(to_string(output)), had.integer(), wanted.integer()));
  }
  const Condition empty = is_empty(cancel_common_sizes(input, output));
  node.require(eq(product(input), product(output)) || empty, "the target must hold as many elements as the input");
}

/// One Reshape node whose input has a known rank.
class Reshaping {
 public:
  Reshaping(ShapeContext& node, Shape target, bool zero_copies)
      : node_(node), input_(node.input(0).shape()), target_(std::move(target)), zero_copies_(zero_copies) {}

  Shape output_shape() {
    Shape shape = target_;
    std::vector<size_t> doubtful;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (zero_copies_ && axis >= input_.size()) {
        node_.require(ne(target_[axis], 0), "a 0 in the target must have an axis of the input to copy");
      }
      if (target_[axis] == -1) continue;
      if (const std::optional<Dim> size = certain_size(axis)) {
        shape[axis] = *size;
      } else {
        shape[axis] = size_by_cases(axis);
        doubtful.push_back(axis);
      }
    }
    if (const auto open = std::ranges::find(target_, Dim(-1)); open != target_.end()) {
      const size_t axis = open - target_.begin();
      const Shape others = without_axis(shape, axis);
      for (const Dim& size : others) node_.require(ge(size, 1), "the sizes beside a -1 must not be 0");
      shape[axis] = remaining_size(node_, input_, others);
    } else if (doubtful.size() != 1 || !settle_by_count(shape, doubtful[0])) {
      resolve_minus_ones(shape, doubtful);
      require_same_count(node_, input_, shape);
    }
    return shape;
  }

 private:
  /// The size on an axis whose entry has the same meaning in every run.
  [[nodiscard]] std::optional<Dim> certain_size(size_t axis) const {
    const Dim& entry = target_[axis];
    const bool copies = zero_copies_ && axis < input_.size();
    if (copies && (entry == 0 || entry == input_[axis])) return input_[axis];
    if (node_.proves(ge(entry, copies ? 1 : 0))) return entry;
    if (!copies || !node_.proves(ge(entry, 0))) return std::nullopt;
    Facts if_zero = node_.facts();
    if (!if_zero.learn(eq(entry, 0)) || if_zero.proves(eq(input_[axis], 0))) return entry;
    return std::nullopt;
  }

  /// The size on an axis, unless its entry is -1.
  [[nodiscard]] Dim size_by_cases(size_t axis) const {
    const Dim& entry = target_[axis];
    if (!zero_copies_ || axis >= input_.size()) return entry;
    if (!entry.is_exact()) return node_.unknown_size("the target's entry is not known, and a 0 would copy a size");
    return entry + input_[axis] * (node_.proves(ge(entry, 0)) ? 1 - min(entry, 1) : indicator(eq(entry, 0)));
  }

  /// Whatever the one doubtful entry means, the count of elements fixes its size, unless another size is 0.
  bool settle_by_count(Shape& shape, size_t axis) {
    const Shape others = without_axis(shape, axis);
    if (!std::ranges::all_of(others, [&](const Dim& size) { return is_positive(node_, size); })) return false;
    shape[axis] = remaining_size(node_, input_, others);
    const Dim& entry = target_[axis];
    Condition fits = eq(entry, shape[axis]) || eq(entry, -1);
    if (zero_copies_ && axis < input_.size()) {
      node_.require(fits || eq(input_[axis], shape[axis]), "the target must hold as many elements as the input");
      fits |= eq(entry, 0);
    }
    node_.require(fits, "the target must hold as many elements as the input");
    return true;
  }

  /// Gives each entry that may be -1 the size that it has either way.
  void resolve_minus_ones(Shape& shape, const std::vector<size_t>& doubtful) {
    const Shape plain = shape;
    for (const size_t axis : doubtful) {
      const Dim& entry = target_[axis];
      if (node_.proves(ge(entry, 0))) continue;
      const Dim part = max(product(without_axis(plain, axis)), 1);
      if (entry.is_exact() && part.is_exact()) {
        shape[axis] = node_.select(ge(entry, 0), plain[axis], floor_div(product(input_), part));
      } else if (plain[axis] == entry || entry.is_exact()) {
        shape[axis] = node_.unknown_size("the target's entry is not known, and may be -1");
      }
    }
  }

  ShapeContext& node_;
  const Shape& input_;
  Shape target_;
  bool zero_copies_;
};

void infer_reshape(ShapeContext& node) {
  Shape target = node.has_input(1) ? node.input(1).with_rank(1).integers() : as_dims(node.attribute<Sizes>("shape"));
  const bool zero_copies = node.attribute<int64_t>("allowzero", 0) == 0;
  const auto open = std::ranges::count(target, Dim(-1));
  if (open > 1) node.fail(fmt::format("the target {} has more than one -1", printable(to_string(target))));
  for (const Dim& entry : target) {
    if (entry != -1) node.require(ge(entry, open == 1 ? 0 : -1), "only one size of the target may be negative, as -1");
  }
  if (node.input(0).has_rank()) {
    target = Reshaping(node, std::move(target), zero_copies).output_shape();
  } else {
    for (Dim& entry : target) {
      if (!node.proves(ge(entry, zero_copies ? 1 : 0))) entry = node.unknown_size("the input's rank is unknown");
    }
  }
  node.set_shape(0, std::move(target));
  keeps_all_elements(node);
}

}  // namespace

void register_reshape(Registry& registry) {
  const auto reshape = [&](OpsetRange opsets) {
    return define(registry, "Reshape", opsets).view().passes_on({0}).shape(infer_reshape).kernel(copy_input);
  };
  reshape({1, 4}).inputs(1).attributes({"shape", "consumed_inputs"});
  reshape({5, 13}).inputs(2).size_inputs({1});
  reshape({14}).inputs(2).size_inputs({1}).attribute("allowzero", 0);
}

}  // namespace onnxray::ops::tensors
