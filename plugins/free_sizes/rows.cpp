// The part of Tracer for nodes that compute: row by row along a freed axis, or across it.

#include <fmt/format.h>

#include <algorithm>

#include "free_sizes/tracer.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::free_sizes {
namespace {

/// Adds the factors that an input brings to one axis of an output. False if another input has brought others.
bool join(Layout& layout, const Layout& brought) {
  const auto first = std::ranges::lower_bound(layout, brought[0].axis, {}, &Factor::axis);
  const std::span<Factor> present(first, std::ranges::upper_bound(layout, brought[0].axis, {}, &Factor::axis));
  if (present.empty()) {
    layout.insert(first, brought.begin(), brought.end());
    return true;
  }
  const auto is_like = [](const Factor& a, const Factor& b) { return a.size == b.size && a.outer == b.outer; };
  if (!std::ranges::equal(present, brought, is_like)) return false;
  // A place that was only tried out is right if it meets one that is sure.
  for (size_t i = 0; i < brought.size(); ++i) {
    if (brought[i].doubt == nullptr) present[i].doubt = nullptr;
  }
  return true;
}

}  // namespace

void Tracer::follow_rows(const Node& node, const Operator& definition) {
  const Alignment alignment(node, definition, frozen_);
  const size_t output_count = node.outputs().size();
  std::vector<Layout> layouts(output_count);
  bool is_row_wise = true;
  std::set<int64_t> crossed;
  int64_t crossed_product = 1;
  for (size_t input = 0; input < node.inputs().size(); ++input) {
    if (node.input(input) == nullptr) continue;
    const Trace& trace = traces_[*node.input(input)];
    is_row_wise &= trace.counts.empty();
    for (size_t axis = 0; !trace.layout.empty() && axis <= trace.layout.back().axis; ++axis) {
      const Layout factors = on_axis(trace.layout, axis);
      if (factors.empty()) continue;
      bool is_crossed = false;
      for (size_t output = 0; output < output_count; ++output) {
        if (node.output(output) == nullptr) continue;
        if (alignment.is_ignored(output, input)) {
          is_row_wise = false;  // the output may still take its shape
          continue;
        }
        const auto link = alignment.link(output, input, axis);
        if (!link || !link->is_direct || picks_by_number(node, input, axis)) {
          is_crossed = true;
          continue;
        }
        Layout brought = factors;
        for (Factor& factor : brought) factor.axis = link->axis;
        if (join(layouts[output], brought)) continue;
        is_row_wise = false;
        const Sizes sizes = frozen_sizes(*node.output(output));
        for (const Layout& side : {brought, on_axis(layouts[output], link->axis)}) {
          object_to_doubt(side[0]);
          if (!is_whole_axis(side[0], side, sizes))
            throw Error("its inputs differ in where they hold " + describe(side[0]));
        }
      }
      if (!is_crossed) continue;
      is_row_wise = false;
      for (const Factor& factor : factors) {
        if (factor.doubt != nullptr) throw Doubt{factor};
        check_mixing(node, definition, input, factor);
      }
      const int64_t length = frozen_sizes(*node.input(input))[axis];
      if (input == 0) crossed_product *= length;
      crossed.insert({length, crossed_product});
    }
  }

  for (const Layout& layout : layouts) check_pairing(node, layout);

  std::vector<std::pair<const Value*, Layout>> stretched;
  for (size_t input = 0; input < node.inputs().size(); ++input) {
    if (node.input(input) == nullptr) continue;
    if (Layout layout = stretch(node, input, alignment, layouts); !layout.empty())
      stretched.emplace_back(node.input(input), std::move(layout));
  }
  if (is_row_wise) {
    for (size_t output = 0; output < output_count; ++output) {
      if (node.output(output) != nullptr) place(*node.output(output), layouts[output]);
    }
    return;
  }

  for (const auto& [value, layout] : stretched) seed(*value, layout);
  infer(node);
  for (const auto& [value, layout] : stretched) seed(*value, traces_[*value].layout);
  for (size_t index = 0; index < output_count; ++index) {
    if (node.output(index) == nullptr) continue;
    Trace& trace = traces_[*node.output(index)];
    const Shape planned = freed_shape(frozen_shape(*node.output(index)), layouts[index]);
    const Trace& first = traces_[*node.input(0)];
    const bool keeps_shape = shapes_->type(*node.input(0)).shape == shapes_->type(*node.output(index)).shape;
    // What passes row by row keeps its factors.
    for (const Factor& inferred : std::exchange(trace.layout, {})) {
      Layout kept = on_axis(layouts[index], inferred.axis);
      if (!shapes_->facts(model_.graph()).proves(eq(planned[inferred.axis], inferred.size))) {
        for (const Factor& factor : std::exchange(kept, {})) object_to_doubt(factor);
      }
      // So does what keeps its shape, as under a Softmax.
      if (kept.empty() && keeps_shape) kept = on_axis(first.layout, inferred.axis);
      if (kept.empty()) kept = {inferred};
      trace.layout.insert(trace.layout.end(), kept.begin(), kept.end());
    }
    if (trace.layout.size() < first.layout.size()) trace.summed.insert(crossed.begin(), crossed.end());
  }
}

/// An output that has a size more often than any input pairs each row with each, as the product `x * transpose(x)`
/// does.
void Tracer::check_pairing(const Node& node, const Layout& output) {
  for (const Factor& factor : output) {
    if (factor.frozen != 1 || !factor.size.is_symbol()) continue;
    const auto count = [&](const Layout& layout) { return std::ranges::count(layout, factor.size, &Factor::size); };
    const auto has_as_many = [&](const Value* input) {
      return input != nullptr && count(traces_[*input].layout) >= count(output);
    };
    if (std::ranges::any_of(node.inputs(), has_as_many)) continue;
    for (const Factor& each : output) {
      if (each.doubt != nullptr) throw Doubt{each};
    }
    object(node, fmt::format("it pairs the rows of {}, which says nothing about other sizes", describe(factor)));
  }
}

/// These may leave all rows of the frozen size in their places, and yet not those of another size.
bool Tracer::picks_by_number(const Node& node, size_t input, size_t axis) const {
  if (is(node, {"Scatter", "ScatterElements", "ScatterND"})) return true;
  if (is(node, {"Trilu"})) return axis + 2 >= frozen_shape(*node.input(0)).size();
  if (input != 0 || !is(node, {"Slice"})) return false;
  const auto listed = [&](std::string_view name, size_t index) -> std::optional<Sizes> {
    if (node.input(index) == nullptr) return rewrites::attribute_or(node, name, Sizes());
    const Tensor* content = constant(node.input(index));
    return content != nullptr ? std::optional(content->to_vector<int64_t>()) : std::nullopt;
  };
  const std::optional<Sizes> axes = listed("axes", 3);
  const std::optional<Sizes> starts = listed("starts", 1);
  const std::optional<Sizes> ends = listed("ends", 2);
  if (!axes) return true;
  const auto own = static_cast<int64_t>(axis);
  const int64_t from_end = own - std::ssize(frozen_shape(*node.input(0)));
  const auto found = std::ranges::find_if(*axes, [&](int64_t one) { return one == own || one == from_end; });
  if (!axes->empty() && found == axes->end()) return false;
  if (!starts || !ends) return true;
  const size_t at = axes->empty() ? axis : static_cast<size_t>(found - axes->begin());
  return at < starts->size() && (starts->at(at) != 0 || ends->at(at) < std::numeric_limits<int32_t>::max());
}

Layout Tracer::stretch(const Node& node, size_t input, const Alignment& alignment, const std::vector<Layout>& outputs) {
  const Value& value = *node.input(input);
  const std::optional<Shape>& shape = frozen_.type(value).shape;
  Layout lacking;
  for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
    if (!on_axis(traces_[value].layout, axis).empty()) continue;
    for (size_t output = 0; output < outputs.size() && on_axis(lacking, axis).empty(); ++output) {
      const auto link = alignment.link(output, input, axis);
      if (!link || link->broadcasts) continue;
      for (Factor factor : on_axis(outputs[output], link->axis)) {
        if (!link->is_direct)
          throw Error(fmt::format("{} does not follow {}", in_quotes(value.name()), describe(factor)));
        factor.axis = axis;
        lacking.push_back(std::move(factor));
      }
    }
  }
  if (lacking.empty()) return lacking;
  const Tensor* content = constant(&value);
  if (const auto repetition = content != nullptr ? find_repetition(*content, lacking) : std::nullopt) {
    if (!rewrites::can_write(context_, "Expand"))
      object(node,
             "repeating " + in_quotes(value.name()) + " takes an Expand; convert the model to a later opset first");
    edits_.emplace_back([&node, input, repetition](Editor& editor) { editor.repeat(node, input, *repetition); });
    return lacking;
  }
  const Factor& blamed = *std::ranges::find_if(lacking, [&](const Factor& factor) {
    return content == nullptr || &factor == &lacking.back() || !find_repetition(*content, {factor});
  });
  const std::string name = in_quotes(value.name());
  if (traces_[value].is_lost) {
    // The node at which it lost the size has been named.
  } else if (blamed.doubt != nullptr) {
    object_to_doubt(blamed);
  } else if (content != nullptr) {
    object(node,
           fmt::format("the constant {} varies along {}, and has no rows for another size", name, describe(blamed)));
  } else {
    object(node, fmt::format("{} has a fixed size where another input has {}", name, describe(blamed)));
  }
  lacking.insert(lacking.end(), traces_[value].layout.begin(), traces_[value].layout.end());
  return lacking;
}

}  // namespace onnxray::free_sizes
