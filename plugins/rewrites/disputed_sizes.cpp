// ONNX Runtime runs onnx's inference when it loads a model, and refuses it if the sizes do not fit together. For a few
// nodes that inference differs from the kernels. These rewrites give such a node a form on which the two agree.

#include <algorithm>
#include <cmath>

#include "node_writer.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_sizes_input = 11;
constexpr int first_opset_that_drops_windows = 22;

/// Kernels multiply a size by its scale in float32, and inference exactly.
bool give_resize_sizes(RewriteContext& context, Node& node) {
  if (!is_op(context, &node, "Resize") || node.opset() < first_opset_with_sizes_input) return false;
  const Shape* shape = shape_of(context, node.input(0));
  const std::optional<std::vector<double>> scales = constant_reals(context, node.input(2));
  if (shape == nullptr || !scales || scales->size() != shape->size() || node.find_attribute("axes") != nullptr ||
      attribute_or<std::string>(node, "keep_aspect_ratio_policy", "stretch") != "stretch") {
    return false;
  }
  Integers fixed;
  Integers kept;
  bool is_disputed = false;
  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const auto scale = static_cast<float>((*scales)[axis]);
    kept.push_back((*shape)[axis].is_integer() ? 0 : 1);
    if (kept.back() == 1 && scale != 1) return false;
    const int64_t size = kept.back() == 1 ? 0 : (*shape)[axis].integer();
    const float scaled = std::floor(static_cast<float>(size) * scale);
    // The samples lie at the same places only if the sizes imply the same scale.
    if (size != 0 && scaled / static_cast<float>(size) != scale) return false;
    is_disputed = is_disputed || scaled != std::floor(static_cast<double>(size) * scale);
    fixed.push_back(static_cast<int64_t>(scaled));
  }
  const bool can_compute = can_write(context, "Shape") && can_write(context, "Mul") && can_write(context, "Add");
  if (!is_disputed || (std::ranges::count(kept, 1) != 0 && !can_compute)) return false;

  Model& model = context.model();
  const NodeWriter add(model, node);
  const Value* sizes = &add_integers(model, node, "sizes", fixed);
  if (std::ranges::count(kept, 1) != 0)
    sizes = add("Add", {add("Mul", {add("Shape", {node.input(0)}), add_integers(model, node, "kept", kept)}), sizes});
  redirect(model, node, 2, add_constant(model, node, "scales", Tensor(ElementType::Float, {0})));
  node.set_input(3, sizes);
  return true;
}

/// A negative end pad becomes a Slice, unless the positions in the input are a result.
bool set_pads(RewriteContext& context, Node& pool, Integers pads) {
  const size_t rank = pads.size() / 2;
  Integers axes;
  Integers ends;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (pads[rank + axis] >= 0) continue;
    axes.push_back(static_cast<int64_t>(axis + 2));
    ends.push_back(std::exchange(pads[rank + axis], 0));
  }
  if (!axes.empty()) {
    if (pool.output(1) != nullptr || !can_write(context, "Slice")) return false;
    const NodeWriter add(context.model(), pool);
    pool.set_input(
        0, add("Slice", {pool.input(0), add.integers(Integers(axes.size())), add.integers(ends), add.integers(axes)}));
  }
  pool.set_attribute("pads", std::move(pads));
  return true;
}

/// With `ceil_mode`, kernels drop a last window that would start beyond the input, and inference counts it.
bool pad_instead_of_rounding_up(RewriteContext& context, Node& node) {
  const bool is_pool = is_one_of(context, &node, {"MaxPool", "AveragePool", "LpPool"});
  if (!is_pool || node.opset() >= first_opset_that_drops_windows || attribute_or<int64_t>(node, "ceil_mode", 0) == 0 ||
      attribute_or<std::string>(node, "auto_pad", "NOTSET") != "NOTSET") {
    return false;
  }
  const Integers kernel = attribute_or(node, "kernel_shape", Integers());
  const size_t rank = kernel.size();
  const Integers strides = attribute_or(node, "strides", Integers(rank, 1));
  const Integers dilations = attribute_or(node, "dilations", Integers(rank, 1));
  const Integers pads = attribute_or(node, "pads", Integers(2 * rank, 0));
  const Shape* shape = shape_of(context, node.input(0));
  if (shape == nullptr || shape->size() != rank + 2 || strides.size() != rank || dilations.size() != rank ||
      pads.size() != 2 * rank)
    return false;

  // Either form has the same windows: rounding down with more padding, or rounding up with less.
  Integers more = pads;
  Integers less = pads;
  bool is_disputed = false;
  bool can_round_down = true;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = (kernel[axis] - 1) * dilations[axis] + 1;
    const int64_t end = pads[rank + axis];
    const Dim& size = (*shape)[axis + 2];
    const Dim slack = size + pads[axis] + end - extent;
    const Dim last_start = ceil_div(slack, strides[axis]) * strides[axis];
    const bool may_drop = !holds_at(context, node, lt(last_start, size + pads[axis]));
    is_disputed = is_disputed || (may_drop && size.is_integer());
    more[rank + axis] = std::min(end + strides[axis] - 1, extent - 1);
    if (size.is_integer()) {
      const int64_t start = last_start.integer() - (may_drop ? strides[axis] : 0);
      less[rank + axis] = may_drop ? start + extent - size.integer() - pads[axis] : end;
      more[rank + axis] = std::max(end, start + extent - size.integer() - pads[axis]);
    }
    // Rounding down, ONNX Runtime gives one window even to an axis that is too short for it.
    can_round_down =
        can_round_down && (strides[axis] == 1 || holds_at(context, node, ge(slack + more[rank + axis] - end, 0)));
  }
  if (!is_disputed) return false;
  const auto are_valid = [&](const Integers& changed) {
    const std::span<const int64_t> ends = std::span(changed).subspan(rank);
    return std::ranges::equal(ends, kernel, [](int64_t end, int64_t taps) { return end >= 0 && end < taps; });
  };
  if (!are_valid(less) && can_round_down && are_valid(more) &&
      (more == pads || attribute_or<int64_t>(node, "count_include_pad", 0) == 0)) {
    node.set_attribute("pads", more);
    node.remove_attribute("ceil_mode");
    return true;
  }
  return less != pads && set_pads(context, node, std::move(less));
}

}  // namespace

void spell_out_sizes(RewriteContext& context) {
  for_each_node(context, [&](Node& node) {
    return give_resize_sizes(context, node) || pad_instead_of_rounding_up(context, node);
  });
}

}  // namespace onnxray::rewrites
