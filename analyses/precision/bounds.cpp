// A node is a finding if its output may overflow even where its inputs do not. So a node that only hands on what
// came too large is not, and each rule whose result is too large runs once more, on inputs cut to float16's range.
// Likewise, a tensor vanishes only at the node whose inputs do not.

#include "precision/bounds.h"

#include <algorithm>
#include <cmath>

#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"
#include "onnxray/stop.h"
#include "precision/blame.h"
#include "precision/census.h"

namespace onnxray::analyses {
namespace {

using Finding = Precision::Finding;

class BoundFinder {
 public:
  BoundFinder(const Registry& registry, const Model& model, const ShapeInference& shapes)
      : registry_(registry), model_(model), shapes_(shapes), contents_(model), has_losses_(model) {
    bounds_.possible = ValueMap<ValueRange>(model);
    bounds_.finite = ValueMap<std::optional<ValueRange>>(model);
  }

  Bounds find(const std::map<const Value*, ValueRange>& stated) && {
    walk(model_.graph(), stated);
    return std::move(bounds_);
  }

 private:
  [[nodiscard]] ElementType type_of(const Value& value) const { return innermost_element_type(shapes_.type(value)); }
  [[nodiscard]] bool is_float(const Value* value) const { return value != nullptr && is_floating(type_of(*value)); }
  [[nodiscard]] bool overflows(const Value* value) const {
    return is_float(value) && !fits_float16(bounds_.finite[*value].value_or(bounds_.possible[*value]));
  }
  [[nodiscard]] bool vanishes(const Value* value) const {
    return is_float(value) && vanishes_in_float16(bounds_.possible[*value]);
  }

  void walk(const Graph& graph, const std::map<const Value*, ValueRange>& given) {
    for_each_defined(graph, [&](const Value& value) { bounds_.possible[value] = range_of_type(type_of(value)); });
    for (const auto& [value, range] : given) {
      if (&value->graph() == &graph) narrow(*value, is_float(value) ? stored_range(range, type_of(*value)) : range);
    }
    for (const Value* weight : graph.initializers()) {
      const bool replaced = weight->is_input() && (graph.parent() != nullptr || given.contains(weight));
      if (!replaced) take_content(*weight, weight->initializer(), weight->is_used());
    }
    for (const Node* node : graph.nodes()) visit(*node);
  }

  void narrow(const Value& value, const ValueRange& range) {
    ValueRange& own = bounds_.possible[value];
    const ValueRange both{std::max(own.low, range.low), std::min(own.high, range.high),
                          std::min(own.line_sum, range.line_sum)};
    if (both.low <= both.high) own = both;
  }

  void take_content(const Value& value, const TensorPtr& content, bool reports) {
    Census census;
    try {
      census.add(content->load());
    } catch (const Error& error) {
      if (bounds_.warnings.empty())
        bounds_.warnings.push_back(error.with_note("weights that cannot be read count as unbounded").diagnostic());
      return;
    }
    contents_[value] = content;
    if (census.total > 0 || content->size() == 0) bounds_.possible[value] = census.range().value_or(ValueRange{0, 0});
    if (!is_float(&value)) return;
    bounds_.finite[value] = census.finite_range();
    has_losses_[value] = census.oversized.count > 0 || loses_small_numbers(census);
    if (reports) report_losses(census, {{}, value.producer(), &value});
  }

  /// Any large weight has a few numbers that close to 0, and rounding the others changes more than losing them does.
  static bool loses_small_numbers(const Census& census) {
    constexpr int64_t one_in = 100;
    return census.vanishing.count > 0 && census.vanishing.count * one_in >= census.nonzero;
  }

  void report_losses(const Census& census, Finding finding) {
    const auto report = [&](Finding::Kind kind, const Census::Share& share) {
      finding.kind = kind;
      finding.magnitude = share.magnitude;
      finding.lost = share.count;
      finding.total = census.nonzero;
      bounds_.findings.push_back(finding);
    };
    if (census.oversized.count > 0) report(Finding::Kind::OversizedConstant, census.oversized);
    if (loses_small_numbers(census)) report(Finding::Kind::VanishingConstant, census.vanishing);
  }

  /// A runtime that computes in float16 may convert attributes such as an epsilon too.
  void check_attributes(const Node& node) {
    if (std::ranges::none_of(node.outputs(), [&](const Value* output) { return is_float(output); })) return;
    for (const Attribute& attribute : node.attributes()) {
      const auto* number = std::get_if<float>(&attribute.value);
      if (number == nullptr) continue;
      Census census;
      census.add(*number);
      report_losses(census, {{}, &node, nullptr, attribute.name});
    }
  }

  void visit(const Node& node) {
    check_stop();
    const auto is_known = [&](const Value* output) { return output == nullptr || shapes_[*output].content; };
    const bool known = std::ranges::all_of(node.outputs(), is_known);
    const Operator* definition = registry_.find_operator(node);
    if (node.has_subgraphs() && model_.find_function(node) == nullptr) {
      visit_subgraphs(node, definition);
    } else if (!known) {
      check_attributes(node);
      try {
        if (!(definition != nullptr ? apply_rule(node, *definition) : follow_call(node))) note_lack_of_rule(node);
      } catch (const Error& error) {
        bounds_.warnings.push_back(error.at(node.place()).with_note("its outputs count as unbounded").diagnostic());
        note_lack_of_rule(node);
      }
    }
    const bool inherits =
        std::ranges::any_of(node.inputs(), [&](const Value* input) { return input != nullptr && has_losses_[*input]; });
    for_each_present(node.outputs(), [&](const Value& output) {
      if (shapes_[output].content) return take_content(output, shapes_[output].content, !inherits);
      narrow_by_elements(output);
    });
  }

  void note_lack_of_rule(const Node& node) {
    if (std::ranges::any_of(node.outputs(), [&](const Value* output) { return overflows(output); }))
      bounds_.without_rule.push_back(&node);
  }

  /// Shape inference knows more about sizes than intervals do.
  void narrow_by_elements(const Value& value) {
    std::optional<ValueRange> all;
    for (const Fraction& element : shapes_[value].elements) {
      if (element.denominator != 1) return;
      const ValueRange own = range_of_dim(shapes_, value.graph(), element.numerator);
      all = hull(all.value_or(own), own);
    }
    if (all) narrow(value, *all);
  }

  /// The finite numbers of each input, as far as float16 holds them.
  [[nodiscard]] std::vector<ValueRange> inputs_within_float16(const Node& node) const {
    const double limit = largest_of(ElementType::Float16);
    std::vector<ValueRange> inputs;
    for (const Value* input : node.inputs()) {
      ValueRange range = input != nullptr ? bounds_.finite[*input].value_or(bounds_.possible[*input]) : ValueRange{};
      if (is_float(input))
        range = {std::clamp(range.low, -limit, limit), std::clamp(range.high, -limit, limit), range.line_sum};
      inputs.push_back(range);
    }
    return inputs;
  }

  /// Returns false if the rule is missing, or leaves all outputs open.
  bool apply_rule(const Node& node, const Operator& definition) {
    std::vector<ValueRange> inputs;
    std::vector<TensorPtr> contents;
    for (const Value* input : node.inputs()) {
      inputs.push_back(input != nullptr ? bounds_.possible[*input] : ValueRange{});
      contents.push_back(input != nullptr ? contents_[*input] : nullptr);
    }
    const auto ranges = RuleCall(node, definition, shapes_, inputs, contents).run();
    if (std::ranges::none_of(ranges, [](const auto& range) { return range.has_value(); })) return false;
    for (size_t index = 0; index < ranges.size(); ++index) {
      if (ranges[index])
        bounds_.possible[*node.output(index)] = stored_range(*ranges[index], type_of(*node.output(index)));
    }
    if (std::ranges::any_of(node.outputs(), [&](const Value* output) { return overflows(output); })) {
      report_overflows(node, finite_outputs(node, definition, shapes_, inputs_within_float16(node), contents));
    } else if (const auto small = find_fatal_underflow(node, definition, shapes_, inputs)) {
      bounds_.findings.push_back(
          {Finding::Kind::VanishingValue, &node, node.input(*small), {}, least_magnitude(inputs[*small])});
    }
    report_vanishing_outputs(node);
    return true;
  }

  void report_overflows(const Node& node, const std::vector<std::optional<ValueRange>>& finite) {
    const bool inputs_fit = std::ranges::none_of(node.inputs(), [&](const Value* input) { return overflows(input); });
    for (size_t index = 0; index < finite.size(); ++index) {
      const Value* output = node.output(index);
      if (!overflows(output)) continue;
      const ValueRange range = finite[index].value_or(ValueRange{});
      if (!fits_float16(range)) {
        const auto kind = inputs_fit ? Finding::Kind::FirstOverflow : Finding::Kind::PossibleOverflow;
        bounds_.findings.push_back({kind, &node, output, {}, range.magnitude()});
      } else if (inputs_fit) {
        bounds_.finite[*output] = range;
      }
    }
  }

  void report_vanishing_outputs(const Node& node) {
    if (std::ranges::any_of(node.inputs(), [&](const Value* input) { return vanishes(input); })) return;
    for (const Value* output : node.outputs()) {
      if (!vanishes(output)) continue;
      bounds_.findings.push_back(
          {Finding::Kind::VanishingValue, &node, output, {}, bounds_.possible[*output].magnitude()});
    }
  }

  /// What a loop hands from one iteration to the next stays unbounded.
  void visit_subgraphs(const Node& node, const Operator* definition) {
    const Border border = border_of(registry_, node);
    const auto received = [&] {
      std::map<const Value*, ValueRange> ranges;
      for (const auto& [from, to] : border.forwarded) {
        ValueRange& range = ranges.try_emplace(to, bounds_.possible[*from]).first->second;
        range = hull(range, bounds_.possible[*from]);
      }
      return ranges;
    };
    // A value in a subgraph has no bounds before its graph is walked.
    for (const Graph* graph : node.subgraphs()) walk(*graph, received());
    for (const auto& [value, range] : received()) {
      if (value->producer() == &node) narrow(*value, range);
    }
    if (definition == nullptr || !definition->border) note_lack_of_rule(node);
  }

  /// What is found inside a call is reported at the call.
  bool follow_call(const Node& call) {
    if (model_.find_function(call) == nullptr) return false;
    const Border border = border_of(registry_, call);
    std::map<const Value*, ValueRange> arguments;
    for (const auto& [from, to] : border.forwarded) {
      if (to->is_input()) arguments[to] = bounds_.possible[*from];
    }
    const Bounds inside = BoundFinder(registry_, model_.body_of(call), shapes_).find(arguments);
    for (const auto& [from, to] : border.forwarded) {
      if (!to->is_input()) narrow(*to, inside.possible[*from]);
    }
    report_at_call(call, inside);
    return inside.without_rule.empty();
  }

  /// Keeps the largest finding of each kind.
  void report_at_call(const Node& call, const Bounds& inside) {
    std::map<Finding::Kind, Finding> largest;
    for (const Finding& finding : inside.findings) {
      Finding& kept = largest.try_emplace(finding.kind, finding).first->second;
      if (finding.magnitude > kept.magnitude) kept = finding;
    }
    for (auto& [kind, finding] : largest) {
      bounds_.findings.push_back({kind, &call, nullptr, {}, finding.magnitude, finding.lost, finding.total});
    }
    if (bounds_.warnings.empty()) bounds_.warnings = inside.warnings;
  }

  const Registry& registry_;
  const Model& model_;
  const ShapeInference& shapes_;
  Bounds bounds_;
  /// The numbers of the values that are fixed and could be read.
  ValueMap<TensorPtr> contents_;
  /// Constants with numbers that float16 loses. What is computed from one is not reported again.
  ValueMap<bool> has_losses_;
};

/// An end that is left open states nothing.
void report_stated_range(const Value& input, const ValueRange& range, std::vector<Finding>& findings) {
  Census ends;
  ends.add(range.low);
  ends.add(range.high);
  if (ends.oversized.count > 0)
    findings.push_back({Finding::Kind::OversizedInput, nullptr, &input, {}, ends.oversized.magnitude});
  if (vanishes_in_float16(range))
    findings.push_back({Finding::Kind::VanishingValue, nullptr, &input, {}, range.magnitude()});
}

}  // namespace

Bounds find_bounds(const Registry& registry, const Model& model, const ShapeInference& shapes,
                   const std::map<const Value*, ValueRange>& stated) {
  Bounds bounds = BoundFinder(registry, model, shapes).find(stated);
  for (const Value* input : model.graph().inputs()) {
    const auto range = stated.find(input);
    if (range != stated.end() && input->is_used() && is_floating(innermost_element_type(shapes.type(*input))))
      report_stated_range(*input, range->second, bounds.findings);
  }
  return bounds;
}

}  // namespace onnxray::analyses
