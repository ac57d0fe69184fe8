// Reshape. An entry of its target is a size, 0 for the input's size on that axis, or -1 for what is left.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::tensors {
namespace {

bool is_positive(const ShapeContext& node, const Dim& size) { return node.proves(ge(size, 1)); }

bool may_be_empty(const ShapeContext& node, const Shape& shape) {
  return !std::ranges::all_of(shape, [&](const Dim& size) { return is_positive(node, size); });
}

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
  for (const Dim& size : others) node.require(ge(size, 1), "the sizes beside a -1 must not be 0");
  cancel_common_sizes(input, others);
  const Dim total = node.facts().simplify(product(input));
  const Dim part = node.facts().simplify(product(others));
  node.require(divisible(total, part), "the target's sizes must divide the number of elements");
  return floor_div(total, part);
}

/// The same under `allowzero`. The specification forbids a 0 beside a -1, but PyTorch's exporter writes that for an
/// empty batch, and ONNX Runtime then divides the sizes that are not 0.
Dim remaining_size_beside_zeros(ShapeContext& node, Shape input, Shape others) {
  Dim least_other = 1;
  for (const Dim& size : others) least_other = min(least_other, size);
  const Condition empty = is_empty(input);
  cancel_common_sizes(input, others);
  for (const Dim& size : others)
    node.require(ge(size, 1) || empty, "the target must hold as many elements as the input");
  for (Dim& size : input) size = max(size, 1 - least_other);
  for (Dim& size : others) size = max(size, 1);
  return remaining_size(node, std::move(input), std::move(others));
}

/// Where each size of `input` is cut into whole blocks, as in `[h, w]` to `[h // 4, 4, w // 4, 4]`, a remainder on one
/// axis cannot be made up for on another. So each size must be a multiple of its block.
void require_whole_blocks(ShapeContext& node, const Shape& input, Shape output, const Shape& blocks,
                          const Condition& empty) {
  std::vector<Condition> conditions;
  Dim rest = 1;
  for (const Dim& size : input) {
    const auto block = std::ranges::find_if(blocks, [&](const Dim& length) {
      return !size.is_integer() && length.is_integer() && length.integer() > 1 &&
             std::ranges::count(output, floor_div(size, length)) > 0;
    });
    if (block == blocks.end()) {
      rest *= size;
      continue;
    }
    output.erase(std::ranges::find(output, floor_div(size, *block)));
    rest *= *block;
    conditions.push_back(divisible(size, *block) || empty || is_empty(input));
  }
  if (conditions.empty() || rest != product(output)) return;
  for (const Condition& condition : conditions) node.require(condition, "the input must be cut into whole blocks");
}

void require_same_count(ShapeContext& node, Shape input, Shape output) {
  const Dim had = product(input);
  const Dim wanted = product(output);
  if (had == wanted) return;
  if (had.is_integer() && wanted.is_integer()) {
    node.fail(fmt::format("the input {} and the target {} have {} and {} elements", printable(to_string(input)),
                          printable(to_string(output)), had.integer(), wanted.integer()));
  }
  const Shape all_sizes = output;
  const Condition empty = is_empty(cancel_common_sizes(input, output));
  require_whole_blocks(node, input, output, all_sizes, empty);
  node.require(eq(product(input), product(output)) || empty, "the target must hold as many elements as the input");
}

/// Whether `condition` fails for all sizes that meet `facts`. A symbol of `bounded` with few values is tried at each.
bool is_refuted(Facts facts, const Condition& condition, const Dim& bounded) {
  constexpr int64_t most_values = 32;
  if (facts.decide(condition) == Truth::No) return true;
  for (const Dim& symbol : bounded.symbols()) {
    const Interval range = facts.bounds(symbol);
    if (range.low < 0 || range.high - range.low >= most_values) continue;
    for (int64_t offset = 0; offset <= range.high - range.low; ++offset) {
      Facts fixed = facts;
      if (fixed.learn(eq(symbol, range.low + offset)) && fixed.learn(fixed.simplify(condition))) return false;
    }
    return true;
  }
  return !facts.learn(condition);
}

/// One Reshape node whose input has a known rank.
class Reshaping {
 public:
  Reshaping(ShapeContext& node, Shape target, bool zero_copies)
      : node_(node), input_(node.input(0).shape()), target_(std::move(target)), zero_copies_(zero_copies) {}

  Shape output_shape() {
    Shape shape = target_;
    for (size_t axis = input_.size(); zero_copies_ && axis < shape.size(); ++axis) {
      node_.require(ne(target_[axis], 0), "a 0 in the target must have an axis of the input to copy");
    }
    std::vector<size_t> doubtful;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (target_[axis] == -1) continue;
      if (const std::optional<Dim> size = certain_size(axis)) {
        shape[axis] = *size;
      } else {
        doubtful.push_back(axis);
      }
    }
    rule_out_copies(shape, doubtful);
    for (const size_t axis : doubtful) shape[axis] = size_by_cases(axis);
    if (const auto open = std::ranges::find(target_, Dim(-1)); open != target_.end()) {
      const size_t axis = open - target_.begin();
      const Shape others = without_axis(shape, axis);
      const bool allows_zero = !zero_copies_ && may_be_empty(node_, others);
      shape[axis] = (allows_zero ? remaining_size_beside_zeros : remaining_size)(node_, input_, others);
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

  /// Whether the count of elements can fit if, of the `doubtful` entries, just those in the bit set `zeros` are 0,
  /// and the one on the axis `copying` copies another size than that.
  [[nodiscard]] bool may_fit(Shape shape, const std::vector<size_t>& doubtful, unsigned zeros, size_t copying) const {
    Facts facts = node_.facts();
    if (!facts.learn(ge(input_[copying], 1))) return false;
    Dim zero_entry;
    for (size_t i = 0; i < doubtful.size(); ++i) {
      const size_t axis = doubtful[i];
      const bool is_zero = (zeros >> i & 1U) != 0;
      if (!facts.learn(is_zero ? eq(target_[axis], 0) : ge(target_[axis], 1))) return false;
      if (is_zero) shape[axis] = input_[axis];
      if (is_zero) zero_entry = target_[axis];
    }
    const bool open = std::erase(shape, Dim(-1)) > 0;
    if (open && facts.decide(is_empty(shape)) == Truth::Yes) return false;
    Shape input = input_;
    if (facts.decide(is_empty(cancel_common_sizes(input, shape))) != Truth::No && !open) return true;
    const Dim had = facts.simplify(product(input));
    const Dim wanted = facts.simplify(product(shape));
    if (open && wanted == 0) return false;
    return !is_refuted(facts, open ? divisible(had, wanted) : eq(had, wanted), zero_entry);
  }

  /// An entry such as `height // 4` may be 0, but the size that it would copy seldom fits. Requires that such entries
  /// mean what they say, and takes them out of `doubtful`.
  void rule_out_copies(const Shape& shape, std::vector<size_t>& doubtful) {
    constexpr size_t most_entries = 3;
    const auto is_size = [&](size_t axis) { return axis < input_.size() && node_.proves(ge(target_[axis], 0)); };
    if (!zero_copies_ || doubtful.size() > most_entries || !std::ranges::all_of(doubtful, is_size)) return;
    unsigned may_be_zero = 0;
    for (unsigned zeros = 1; zeros < 1U << doubtful.size(); ++zeros) {
      for (size_t i = 0; i < doubtful.size(); ++i) {
        if (((zeros & ~may_be_zero) >> i & 1U) != 0 && may_fit(shape, doubtful, zeros, doubtful[i]))
          may_be_zero |= 1U << i;
      }
    }
    for (size_t i = doubtful.size(); i-- > 0;) {
      if ((may_be_zero >> i & 1U) != 0) continue;
      node_.require(ge(target_[doubtful[i]], 1) || eq(input_[doubtful[i]], 0),
                    "the target must hold as many elements as the input");
      doubtful.erase(doubtful.begin() + static_cast<ptrdiff_t>(i));
    }
  }

  /// The size on an axis, unless its entry is -1.
  [[nodiscard]] Dim size_by_cases(size_t axis) const {
    const Dim& entry = target_[axis];
    if (!zero_copies_ || axis >= input_.size()) return entry;
    if (!entry.is_exact()) return node_.unknown_size("the target's entry is not known, and a 0 would copy a size");
    if (!node_.proves(ge(entry, 0))) return entry + input_[axis] * indicator(eq(entry, 0));
    // Unlike a sum, a maximum is not multiplied out in the products that follow.
    Facts if_zero = node_.facts();
    const Dim copied = if_zero.learn(eq(entry, 0)) ? if_zero.simplify(input_[axis]) : input_[axis];
    if (copied == 1) return max(entry, 1);
    const bool shows_sign = copied.is_integer() || !is_positive(node_, copied);
    return max(shows_sign ? entry : max(entry, 1), copied * (1 - min(entry, 1)));
  }

  /// Whatever the one doubtful entry means, the count of elements fixes its size, unless another size is 0.
  bool settle_by_count(Shape& shape, size_t axis) {
    const Shape others = without_axis(shape, axis);
    if (may_be_empty(node_, others)) return false;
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
      const Shape others = without_axis(plain, axis);
      const Dim part = max(product(others), 1);
      if (!zero_copies_ && may_be_empty(node_, others)) {
        shape[axis] = node_.unknown_size("the target's entry may be a -1 beside a 0");
      } else if (entry.is_exact() && part.is_exact()) {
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
  const bool zero_copies = !strict_flag(node, "allowzero", 0);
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
