#include "precision/blame.h"

#include <array>
#include <cmath>

#include "onnxray/results/precision.h"
#include "precision/census.h"

namespace onnxray::analyses {
namespace {

using OutputRanges = std::vector<std::optional<ValueRange>>;

struct RuleAnswer {
  OutputRanges outputs;
  bool is_outside_domain = false;
};

RuleAnswer ask_rule(const Node& node, const Operator& definition, const ShapeInference& shapes,
                    std::vector<ValueRange> inputs, std::vector<TensorPtr> contents = {}) {
  contents.resize(inputs.size());
  RuleCall call(node, definition, shapes, std::move(inputs), std::move(contents));
  call.exclude_empty_axes();
  try {
    return {call.run(), call.gave_nan()};
  } catch (const Error&) {  // finding the bounds has warned of it
    return {OutputRanges(node.outputs().size())};
  }
}

bool has_infinity(const std::optional<ValueRange>& range) { return range && std::isinf(range->magnitude()); }

/// The parts of `range` between the numbers at which functions have poles.
std::vector<ValueRange> between_poles(const ValueRange& range) {
  constexpr float far = std::numeric_limits<float>::infinity();
  constexpr std::array ends{-far, -1.0F, 0.0F, 1.0F, far};
  std::vector<ValueRange> parts;
  for (size_t index = 1; index < ends.size(); ++index) {
    const ValueRange part{std::max<double>(range.low, std::nextafter(ends[index - 1], far)),
                          std::min<double>(range.high, std::nextafter(ends[index], -far))};
    if (part.low <= part.high) parts.push_back(part);
  }
  return parts;
}

}  // namespace

OutputRanges finite_outputs(const Node& node, const Operator& definition, const ShapeInference& shapes,
                            const std::vector<ValueRange>& inputs, const std::vector<TensorPtr>& contents) {
  OutputRanges outputs = ask_rule(node, definition, shapes, inputs, contents).outputs;
  const auto is_float = [&](const Value* input) {
    return input != nullptr && is_floating(shapes.type(*input).element_type);
  };
  const bool is_unary = is_float(node.input(0)) && std::ranges::count_if(node.inputs(), is_float) == 1;
  if (!is_unary || outputs.size() != 1 || !has_infinity(outputs[0])) return outputs;

  const std::vector<ValueRange> parts = between_poles(inputs[0]);
  if (parts.empty()) return {ValueRange{0, 0}};
  std::optional<ValueRange> all;
  std::vector<ValueRange> narrowed = inputs;
  for (const ValueRange& part : parts) {
    narrowed[0] = part;
    const RuleAnswer answer = ask_rule(node, definition, shapes, narrowed, contents);
    const ValueRange own = answer.outputs[0].value_or(ValueRange{});
    if (!answer.is_outside_domain) all = hull(all.value_or(own), own);
  }
  return all && fits_float16(*all) ? OutputRanges{all} : outputs;
}

std::optional<size_t> find_fatal_underflow(const Node& node, const Operator& definition, const ShapeInference& shapes,
                                           const std::vector<ValueRange>& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const double least = least_magnitude(inputs[index]);
    if (node.input(index) == nullptr || least == 0 || least > Precision::vanishing_limit) continue;
    const OutputRanges before = ask_rule(node, definition, shapes, inputs).outputs;
    if (!std::ranges::all_of(before, [](const auto& range) { return !range || fits_float16(*range); })) break;
    std::vector<ValueRange> flushed = inputs;
    flushed[index] = hull(inputs[index], {0, 0});
    if (std::ranges::any_of(ask_rule(node, definition, shapes, flushed).outputs, has_infinity)) return index;
  }
  return std::nullopt;
}

}  // namespace onnxray::analyses
