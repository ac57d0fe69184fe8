#include "precision/rule_call.h"

#include <cmath>

#include "precision/census.h"

namespace onnxray::analyses {

ValueRange range_of_dim(const ShapeInference& shapes, const Graph& graph, const Dim& dim) {
  const Interval bounds = dim.is_unknown() ? Interval{} : shapes.facts(graph).bounds(dim);
  return {bounds.low == Interval::no_low ? -ValueRange::unbounded : static_cast<double>(bounds.low),
          bounds.high == Interval::no_high ? ValueRange::unbounded : static_cast<double>(bounds.high)};
}

RuleCall::RuleCall(const Node& node, const Operator& definition, const ShapeInference& shapes,
                   std::vector<ValueRange> inputs, std::vector<TensorPtr> contents)
    : RangeContext(node, definition),
      shapes_(shapes),
      inputs_(std::move(inputs)),
      contents_(std::move(contents)),
      outputs_(node.outputs().size()) {}

std::vector<std::optional<ValueRange>> RuleCall::run() {
  if (const RangeRule* rule = definition().trait<Ranges>(opset())) {
    (*rule)(*this);
  } else if (definition().is_view(node()) && input_type(0).element_type == output_type(0).element_type) {
    const std::optional<Shape>& from = input_type(0).shape;
    const std::optional<Shape>& to = output_type(0).shape;
    const bool same_lines = from && to && !from->empty() && !to->empty() && from->back() == to->back();
    set_output(0, same_lines ? input(0) : ValueRange{input(0).low, input(0).high});
  }
  return outputs_;
}

ValueRange RuleCall::input(size_t index) const { return has_input(index) ? inputs_[index] : ValueRange{0, 0}; }

const Tensor* RuleCall::constant(size_t index) const {
  return has_input(index) && contents_[index] ? &contents_[index]->load() : nullptr;
}

const Type& RuleCall::type_of(const Value* value) const {
  static const Type unknown;
  return value != nullptr ? shapes_.type(*value) : unknown;
}

ValueRange RuleCall::size_range(const Dim& size) const {
  const ValueRange range = range_of_dim(shapes_, node().graph(), size);
  return {std::max(range.low, std::min(least_size_, range.high)), range.high};
}

void RuleCall::set_output(size_t index, ValueRange range) {
  if (!has_output(index)) return;
  gave_nan_ = gave_nan_ || std::isnan(range.low) || std::isnan(range.high);
  if (std::isnan(range.low)) range.low = -ValueRange::unbounded;
  if (std::isnan(range.high)) range.high = ValueRange::unbounded;
  if (std::isnan(range.line_sum)) range.line_sum = ValueRange::unbounded;
  outputs_[index] = range.low <= range.high ? range : ValueRange{};
}

ValueRange stored_range(ValueRange exact, ElementType type) {
  const ValueRange whole = range_of_type(type);
  if (is_integer(type)) {
    exact.low = std::trunc(exact.low);
    exact.high = std::trunc(exact.high);
    // Larger integers have been rounded on their way here, so they may hide a wrap.
    constexpr double largest_trusted = 0x1p62;
    return whole.contains(exact.low) && whole.contains(exact.high) && exact.magnitude() <= largest_trusted ? exact
                                                                                                           : whole;
  }
  if (!is_floating(type) || !is_signed(type)) return whole;
  // Runtimes may keep a wider number between nodes, so the exact result stays inside.
  const double largest = largest_of(type);
  exact.low = exact.low < -largest ? whole.low : std::min({exact.low, round_to(type, exact.low), largest});
  exact.high = exact.high > largest ? whole.high : std::max({exact.high, round_to(type, exact.high), -largest});
  exact.line_sum *= 1 + std::ldexp(1.0, -significand_bits(type));
  return exact;
}

}  // namespace onnxray::analyses
