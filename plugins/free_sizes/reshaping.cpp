// The part of Tracer for nodes that are given a shape.

#include <fmt/format.h>

#include <algorithm>

#include "free_sizes/tracer.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::free_sizes {
namespace {

/// The elements of a list of `count` sizes, as far as they are known.
Shape elements_of(const Inferred& list, size_t count) {
  Shape sizes;
  if (const Tensor* content = rewrites::try_load(list.content)) {
    for (const int64_t number : content->to_vector<int64_t>()) sizes.emplace_back(number);
  } else {
    for (const Fraction& element : list.elements) sizes.push_back(element.numerator);
  }
  sizes.resize(count, Dim::unknown());
  return sizes;
}

}  // namespace

bool Tracer::follow_reshaping(const Node& node, const Operator& definition) {
  if (follow_size_list(node)) return true;
  if (node.input(0) == nullptr || traces_[*node.input(0)].layout.empty()) return false;
  const bool squeezes_all = is(node, {"Squeeze"}) && node.input(1) == nullptr && node.find_attribute("axes") == nullptr;
  if (is(node, {"Reshape"})) {
    follow_reshape(node, true);
  } else if (squeezes_all || gathers_in_order(node)) {
    follow_reshape(node, false);
  } else if (definition.is_view(node) && is(node, {"Flatten", "Squeeze", "Unsqueeze"})) {
    follow_view(node);
  } else {
    return follow_gather_in_rows(node);
  }
  return true;
}

bool Tracer::gathers_from_first_axis(const Node& node) const {
  return is(node, {"Gather", "GatherND"}) && rewrites::attribute_or<int64_t>(node, "axis", 0) == 0 &&
         rewrites::attribute_or<int64_t>(node, "batch_dims", 0) == 0;
}

/// Exporters index a mask with ranges over its own sizes. With one row, nothing shows that the range was over the rows,
/// so that is in doubt until the result meets them again.
bool Tracer::follow_gather_in_rows(const Node& node) {
  const Layout& layout = traces_[*node.input(0)].layout;
  if (!gathers_from_first_axis(node) || layout.size() != 1) return false;
  if (is(node, {"GatherND"}) && (node.opset() < 13 || frozen_shape(*node.input(0))[0] != 1)) return false;
  Factor rows = layout[0];
  const Trace& indices = traces_[*node.input(1)];
  if (rows.frozen != 1 || rows.axis != 0 || rows.outer != 1 || indices.varies() || indices.is_data) return false;
  const Shape& index_shape = frozen_shape(*node.input(1));
  if (index_shape.size() < 2 || index_shape[0] != 1 || constant(node.input(1)) != nullptr) return false;
  edits_.emplace_back([&node, rows, ranks = std::pair(frozen_shape(*node.input(0)).size(), index_shape.size())](
                          Editor& editor) { editor.gather_by_rows(node, rows, ranks.first, ranks.second); });
  rows.doubt = &node;
  place(*node.output(0), {rows});
  return true;
}

/// Where those ranges have been folded, they name each element in turn.
bool Tracer::gathers_in_order(const Node& node) {
  const Tensor* indices = gathers_from_first_axis(node) ? constant(node.input(1)) : nullptr;
  if (indices == nullptr || indices->rank() < 2 || indices->size() < 2) return false;
  Sizes indexed = frozen_sizes(*node.input(0));
  indexed.resize(is(node, {"Gather"}) ? 1 : static_cast<size_t>(indices->shape().back()));
  const std::vector<int64_t> numbers = indices->to_vector<int64_t>();
  if (indices->size() != element_count(indexed) * std::ssize(indexed)) return false;
  for (size_t row = 0; row < numbers.size() / indexed.size(); ++row) {
    auto rest = static_cast<int64_t>(row);
    for (size_t axis = indexed.size(); axis-- > 0; rest /= indexed[axis]) {
      if (numbers[(row * indexed.size()) + axis] != rest % indexed[axis]) return false;
    }
  }
  return true;
}

void Tracer::follow_reshape(const Node& node, bool has_target) {
  const Value& input = *node.input(0);
  const Value& output = *node.output(0);
  const Layout& before = traces_[input].layout;
  const Shape& frozen = frozen_shape(output);
  Regrouping regrouping{&node, frozen_sizes(input), frozen_sizes(output), Shape(frozen.size(), Dim::unknown()), true};
  Shape& stated = regrouping.stated;
  if (has_target && node.input(1) != nullptr) {
    if (traces_[*node.input(1)].is_data) throw Error("its shape depends on data");
    stated = elements_of((*shapes_)[*node.input(1)], frozen.size());
    const Shape copied = freed_shape(frozen_shape(input), before);
    for (size_t axis = 0; axis < std::min(stated.size(), copied.size()); ++axis) {
      if (stated[axis] == 0) stated[axis] = copied[axis];
    }
  }
  const auto is_stated = [&](const Dim& size) {
    return std::ranges::any_of(stated, [&](const Dim& element) { return mentions(element, size); });
  };
  const auto is_computed = [&](const Dim& element) {
    return std::ranges::any_of(freed_, [&](const Factor& factor) { return mentions(element, factor.size); });
  };
  const bool is_live = has_target && node.input(1) != nullptr && traces_[*node.input(1)].varies();

  Layout layout;
  try {
    layout = regroup(before, regrouping);
    const Shape shape = freed_shape(frozen, layout);
    const Facts& facts = shapes_->facts(model_.graph());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if ((is_computed(stated[axis]) || (is_live && stated[axis].is_unknown())) &&
          !facts.proves(eq(stated[axis], shape[axis])))
        throw Error("its shape is computed from some of the freed sizes, and nothing says where the others go");
    }
  } catch (const Error&) {
    if (!is_live || !std::ranges::all_of(before, is_stated, &Factor::size)) throw;
    for (const Factor& factor : before) object_to_doubt(factor);
    return infer(node);
  }

  SizeList target;
  std::vector<size_t> open;  // the axes that only -1 can give
  for (size_t axis = 0; axis < frozen.size(); ++axis) {
    target.push_back(entry_for(regrouping.to[axis], on_axis(layout, axis)));
    if (frozen[axis].is_integer()) continue;
    const Layout& factors = target.back().factors;
    if (factors.size() == 1 && is_whole_axis(factors[0], layout, regrouping.to)) continue;
    if (factors.empty() && has_target && !stated[axis].is_integer() && !stated[axis].is_unknown()) {
      target.back() = {.is_kept = true};
    } else {
      open.push_back(axis);
    }
  }
  const auto is_number = [](const SizeEntry& entry) { return entry.factors.empty() && !entry.is_kept; };
  if (open.empty() && std::ranges::count_if(target, is_number) + 1 == std::ssize(target)) open = {layout[0].axis};
  if (open.size() > 1) throw Error("more than one size of its output cannot be written down");
  for (const size_t axis : open) target[axis] = {-1};
  edits_.emplace_back([&node, target](Editor& editor) { editor.reshape(node, target); });
  place(output, std::move(layout));
}

void Tracer::follow_view(const Node& node) {
  const Value& input = *node.input(0);
  const Value& output = *node.output(0);
  infer(node);
  // An Unsqueeze may be what an optimizer has made of a Reshape.
  traces_[output].layout = regroup(traces_[input].layout, {&node, frozen_sizes(input), frozen_sizes(output),
                                                           *shapes_->type(output).shape, !is(node, {"Unsqueeze"})});
}

/// Expand and Resize with a constant list of sizes.
bool Tracer::follow_size_list(const Node& node) {
  const bool expands = is(node, {"Expand"});
  const size_t list = expands ? 1 : 3;
  const Tensor* sizes = expands || is(node, {"Resize"}) ? constant(node.input(list)) : nullptr;
  if (sizes == nullptr || sizes->size() == 0) return false;
  if (rewrites::attribute_or<std::string>(node, "keep_aspect_ratio_policy", "stretch") != "stretch") return false;
  const Value& input = *node.input(0);
  const Sizes from = frozen_sizes(input);
  const Sizes to = frozen_sizes(*node.output(0));
  Sizes axes = rewrites::attribute_or(node, "axes", Sizes());
  for (int64_t axis = -sizes->size(); std::ssize(axes) < sizes->size(); ++axis) axes.push_back(axis);

  Layout layout = traces_[input].layout;
  for (Factor& factor : layout) factor.axis += to.size() - from.size();
  SizeList target;
  for (const int64_t number : sizes->to_vector<int64_t>()) {
    const int64_t listed = axes[target.size()];
    const auto axis = static_cast<size_t>(listed < 0 ? listed + std::ssize(to) : listed);
    const Layout factors = on_axis(layout, axis);
    target.push_back({number});
    if (factors.empty()) continue;
    // Resize is seldom meant to keep a height or width, so there an equal size proves nothing.
    if (to[axis] != from[axis + from.size() - to.size()] || (!expands && axis > 1)) {
      throw Error(
          fmt::format("nothing says whether the size {} is fixed, or follows {}", number, describe(factors[0])));
    }
    target.back() = expands ? SizeEntry{1} : entry_for(number, factors);
  }
  edits_.emplace_back([&node, list, target](Editor& editor) { editor.set_sizes(node, list, target); });
  place(*node.output(0), std::move(layout));
  return true;
}

}  // namespace onnxray::free_sizes
