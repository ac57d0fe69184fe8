// Rewrites of chains of nodes that only rearrange axes.

#include <algorithm>
#include <numeric>

#include "reshape_target.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_target_input = 5;
constexpr int first_opset_with_axes_input = 13;

std::optional<Integers> permutation_of(const RewriteContext& context, const Node& transpose) {
  const Shape* shape = shape_of(context, transpose.input(0));
  Integers axes = attribute_or(transpose, "perm", Integers());
  if (axes.empty() && shape == nullptr) return std::nullopt;
  Integers sorted(axes.empty() ? shape->size() : axes.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  if (axes.empty()) axes.assign(sorted.rbegin(), sorted.rend());
  return std::ranges::is_permutation(axes, sorted) ? std::optional(axes) : std::nullopt;
}

/// Whether it is a Transpose that moves only axes of size 1.
bool keeps_element_order(const RewriteContext& context, const Node* node) {
  const Shape* shape = is_op(context, node, "Transpose") ? shape_of(context, node->input(0)) : nullptr;
  std::optional<Integers> axes = shape == nullptr ? std::nullopt : permutation_of(context, *node);
  if (!axes || axes->size() != shape->size()) return false;
  std::erase_if(*axes, [&](int64_t axis) { return (*shape)[axis] == 1; });
  return std::ranges::is_sorted(*axes);
}

bool is_reshaping(const RewriteContext& context, const Node* node) {
  return is_one_of(context, node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}) || keeps_element_order(context, node);
}

/// Whether the Reshape's result depends only on the number of its input's elements: no 0 copies a size, or
/// stands beside a -1.
bool ignores_input_shape(const RewriteContext& context, const Node& reshape) {
  const std::optional<std::vector<Dim>> target = known_sizes(context, reshape.input(1));
  if (!target) return false;
  const auto is_size = [&](const Dim& entry) { return holds_at(context, reshape, ge(entry, 0)); };
  if (attribute_or<int64_t>(reshape, "allowzero", 0) != 0 && std::ranges::all_of(*target, is_size)) return true;
  return std::ranges::all_of(*target, [&](const Dim& entry) { return holds_at(context, reshape, ne(entry, 0)); });
}

/// For each axis of an Unsqueeze's output, whether it is new.
std::optional<std::vector<bool>> new_axes(const RewriteContext& context, const Node& unsqueeze) {
  const Shape* shape = shape_of(context, unsqueeze.output(0));
  const std::optional<Integers> axes = listed_integers(context, unsqueeze, "axes", 1);
  if (shape == nullptr || !axes) return std::nullopt;
  std::vector<bool> is_new(shape->size());
  for (const int64_t axis : *axes) is_new.at(axis < 0 ? axis + shape->size() : axis) = true;
  return is_new;
}

bool merge_unsqueezes(RewriteContext& context, const Node& first, const Node& second) {
  if (!is_op(context, &first, "Unsqueeze") || !is_op(context, &second, "Unsqueeze")) return false;
  const auto inner = new_axes(context, first);
  const auto outer = new_axes(context, second);
  if (!inner || !outer) return false;
  Integers axes;
  size_t inner_axis = 0;
  for (size_t axis = 0; axis < outer->size(); ++axis) {
    if ((*outer)[axis] || inner->at(inner_axis++)) axes.push_back(static_cast<int64_t>(axis));
  }
  Model& model = context.model();
  if (second.opset() < first_opset_with_axes_input) {
    become(model, second, "Unsqueeze", {first.input(0)}, {{"axes", axes}});
  } else {
    become(model, second, "Unsqueeze", {first.input(0), add_integers(model, second, "axes", axes)});
  }
  return true;
}

/// ONNX Runtime's fusion of attention looks for a padding mask in just this form.
bool spreads_padding_mask(const RewriteContext& context, const Node& second) {
  const Node* first = made_by(context, second.input(0), "Unsqueeze");
  if (first == nullptr || !is_op(context, &second, "Unsqueeze")) return false;
  const Node* cast = only_reader(context, second.output(0), "Cast");
  const Node* flip = only_reader(context, (cast != nullptr ? *cast : second).output(0), "Sub");
  return flip != nullptr && only_reader(context, flip->output(0), "Mul") != nullptr &&
         listed_integers(context, *first, "axes", 1) == Integers{1} &&
         listed_integers(context, second, "axes", 1) == Integers{2};
}

bool merge_with_earlier_reshape(RewriteContext& context, const Node& node) {
  if (!is_reshaping(context, &node) || node.opset() < first_opset_with_target_input) return false;
  const Node* earlier = node.input(0)->producer();
  if (!is_reshaping(context, earlier) || spreads_padding_mask(context, node)) return false;
  Model& model = context.model();
  const Value* source = earlier->input(0);
  if (same_shape(context, node, source, node.output(0))) return bypass(context, node, {source});
  if (node.op_type() == "Reshape" && ignores_input_shape(context, node)) {
    redirect(model, node, 0, *source);
    return true;
  }
  if (merge_unsqueezes(context, *earlier, node)) return true;
  const auto target = can_write(context, "Reshape") ? constant_target(context, node, source) : std::nullopt;
  if (target) become(model, node, "Reshape", {source, add_integers(model, node, "shape", *target)});
  return target.has_value();
}

}  // namespace

std::optional<Integers> constant_target(const RewriteContext& context, const Node& node, const Value* input) {
  const Shape* from = shape_of(context, input);
  const Shape* to = shape_of(context, node.output(0));
  if (to == nullptr) return std::nullopt;
  Integers target;
  bool may_be_empty = false;
  for (const Dim& size : *to) {
    const size_t axis = target.size();
    if (size.is_integer() && size.integer() > 0) {
      target.push_back(size.integer());
    } else if (from != nullptr && axis < from->size() && same_size(context, node, (*from)[axis], size)) {
      target.push_back(0);
      may_be_empty = may_be_empty || !holds_at(context, node, ge(size, 1));
    } else {
      target.push_back(-1);
    }
  }
  // The size behind -1 is a quotient, so the product of the others must not be 0.
  if (std::ranges::count(target, -1) > (may_be_empty ? 0 : 1)) return std::nullopt;
  return target;
}

void merge_reshapes(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) { return merge_with_earlier_reshape(context, node); });
}

void merge_transposes(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    const Node* earlier = is_op(context, &node, "Transpose") ? made_by(context, node.input(0), "Transpose") : nullptr;
    if (earlier == nullptr) return false;
    const std::optional<Integers> first = permutation_of(context, *earlier);
    std::optional<Integers> axes = permutation_of(context, node);
    if (!first || !axes || first->size() != axes->size()) return false;
    for (int64_t& axis : *axes) axis = (*first)[axis];
    if (std::ranges::is_sorted(*axes)) return bypass(context, node, {earlier->input(0)});
    become(context.model(), node, "Transpose", {earlier->input(0)}, {{"perm", *axes}});
    return true;
  });
}

}  // namespace onnxray::rewrites
