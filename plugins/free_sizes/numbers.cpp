// The part of Tracer that objects to numbers which may have been computed from a frozen size.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "free_sizes/tracer.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::free_sizes {
namespace {

/// Whether a position means the same at any size: it is at an end of the axis, or one away.
bool is_at_an_end(int64_t position, int64_t size) {
  constexpr int64_t beyond_any_size = std::numeric_limits<int32_t>::max();
  return position == 0 || position == -1 || (position == 1 && size > 2) || position >= beyond_any_size ||
         position <= -beyond_any_size;
}

/// Whether multiplying or dividing by `number` is doing so by `scale`, as far as float16 can tell.
bool scales_by(double number, double scale) {
  constexpr double rounding = 1e-3;
  return std::abs(scale - 1) > 2 * rounding &&
         (std::abs((number / scale) - 1) < rounding || std::abs((number * scale) - 1) < rounding);
}

}  // namespace

/// The node works across the factor's axis. It stays as it is written, unless a number in it may stand for the size.
void Tracer::check_mixing(const Node& node, const Operator& definition, size_t input, const Factor& factor) {
  const Value& value = *node.input(input);
  const bool is_informed = std::ranges::any_of(node.inputs(), [&](const Value* other) {
    return other != nullptr && other != &value && is_integer(frozen_.type(*other).element_type) &&
           std::ranges::any_of(traces_[*other].counts, [&](const Dim& size) { return mentions(size, factor.size); });
  });
  if (is_informed) return;
  // At a size of 1, masks, positions and sums leave no trace of what they were.
  if (factor.frozen == 1 && factor.size.is_symbol())
    return object(node, fmt::format("it works across {}, which says nothing about other sizes", describe(factor)));

  const auto suspect = [&](std::string_view what) {
    object(node, fmt::format("{} may have been computed from {}", what, describe(factor)));
  };
  const auto check_list = [&](const Sizes& numbers, std::string_view name) {
    const auto is_plain = [&](int64_t position) { return is_at_an_end(position, factor.frozen); };
    const auto half = numbers.begin() + std::ssize(numbers) / 2;
    const bool is_plausible = is(node, {"Pad"})                        ? std::equal(numbers.begin(), half, half)
                              : is(node, {"Gather", "Slice", "Trilu"}) ? std::ranges::all_of(numbers, is_plain)
                                                                       : false;
    if (!is_plausible) suspect(in_quotes(name));
  };
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* other = node.input(index);
    if (other == nullptr || other == &value || definition.axes_inputs.contains(index) ||
        !traces_[*other].counts.empty())
      continue;
    const ElementType type = frozen_.type(*other).element_type;
    const Tensor* content = constant(other);
    if (is(node, {"Concat"})) {
      if (content != nullptr && content->shape()[factor.axis] % factor.frozen == 0) suspect(in_quotes(other->name()));
    } else if ((type == ElementType::Int64 || type == ElementType::Int32) && !(index == 3 && is(node, {"Slice"}))) {
      content != nullptr ? check_list(content->to_vector<int64_t>(), other->name()) : suspect(in_quotes(other->name()));
    }
  }
  if (is(node, {"Pad", "Slice"})) {
    for (const char* name : {"pads", "starts", "ends"}) check_list(rewrites::attribute_or(node, name, Sizes()), name);
  }
  // Exporters write an adaptive pooling with the window that gives its output.
  const Sizes window = rewrites::attribute_or(node, "kernel_shape", Sizes());
  const bool is_padded = std::ranges::any_of(rewrites::attribute_or(node, "pads", Sizes()), std::identity());
  if (node.inputs().size() == 1 && !is_padded && factor.axis >= 2 && factor.axis - 2 < window.size() &&
      window[factor.axis - 2] == factor.frozen) {
    suspect("its window");
  }
}

void Tracer::suspect_number(const Node& node, double number, int64_t size) {
  object(node,
         fmt::format("its number {:g} may have been computed from the frozen size {}; if it was not, set the option "
                     "fixed_numbers",
                     number, size));
}

void Tracer::add_suspects(const Layout& input) {
  for (auto first = input.begin(); first != input.end(); ++first) {
    if (first->frozen == 1) continue;
    const auto size = static_cast<double>(first->frozen);
    suspects_[size] = first->frozen;
    // Coordinates from -1 to 1 take twice or half the size. Half of a tiny one is any model's 1 or 2.
    suspects_.emplace(2 * size, first->frozen);
    if (size > 4) suspects_.emplace(size / 2, first->frozen);
    double area = size;
    for (const Factor& next : std::span(first + 1, input.end()))
      suspects_.emplace(area *= static_cast<double>(next.frozen), first->frozen);
  }
}

/// A frozen size as an operand: the divisor of a mean, an image's width times boxes, the depth of a OneHot.
void Tracer::check_numbers(const Node& node) {
  if (context_.option<bool>("fixed_numbers")) return;
  check_made_sizes(node);
  const bool scales = is(node, {"Mul", "Div"});
  if (!scales && !is(node, {"Add", "Sub", "Mod", "Min", "Max", "Clip", "Equal", "Less", "LessOrEqual", "Greater",
                            "GreaterOrEqual", "OneHot", "Slice", "TopK"}))
    return;
  const Trace& trace = traces_[*node.output(0)];
  if (!trace.is_data && trace.counts.empty()) return;
  std::map<double, int64_t> suspects = suspects_;
  std::vector<double> numbers;
  const Positions axes = context_.registry().find_operator(node)->axes_inputs;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* input = node.input(index);
    if (input == nullptr || axes.contains(index)) continue;
    for (const Factor& factor : traces_[*input].layout) suspects[static_cast<double>(factor.frozen)] = factor.frozen;
    constexpr int64_t longest_list_of_sizes = 8;
    const Tensor* content = constant(input);
    if (content == nullptr || content->size() > longest_list_of_sizes || content->element_type() == ElementType::String)
      continue;
    std::ranges::copy(content->to_vector<double>(), std::back_inserter(numbers));
  }
  suspects.erase(1);
  for (const double number : numbers) {
    for (const auto& [suspect, size] : suspects) {
      if (scales ? scales_by(number, suspect) : number == suspect) suspect_number(node, number, size);
    }
    for (const int64_t size : trace.summed) {
      const auto count = static_cast<double>(size);
      // A mean, a variance, and the scale that keeps the spread of a sum.
      for (const double scale : {count, count - 1, count / (count - 1), std::sqrt(count)}) {
        if (scales && size > 1 && scales_by(number, scale)) suspect_number(node, number, size);
      }
    }
  }
}

/// Data that is blown up to a frozen size, noise of that size, and a Tile that repeats nothing. A constant is judged
/// where it is read.
void Tracer::check_made_sizes(const Node& node) {
  const bool is_random =
      is(node, {"RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike", "Bernoulli"});
  if (!is_random && !is(node, {"Expand", "Tile"})) return;
  const Value* list = node.input(is_random ? 0 : 1);
  if (!traces_[*node.output(0)].is_data || (list != nullptr && traces_[*list].varies())) return;
  const Shape& to = frozen_shape(*node.output(0));
  const Shape from = is_random ? Shape() : frozen_shape(*node.input(0));
  // Nobody writes such counts down, so they were computed.
  if (const Tensor* counts = is(node, {"Tile"}) ? constant(list) : nullptr; counts != nullptr && counts->size() > 0) {
    const auto [fewest, most] = std::ranges::minmax(counts->to_vector<int64_t>());
    if (fewest == 0 || most == 1) suspect_number(node, static_cast<double>(fewest), freed_.front().frozen);
  }
  for (size_t back = 1; back <= to.size(); ++back) {
    const Dim old = back <= from.size() ? from[from.size() - back] : Dim(1);
    for (const Factor& factor : freed_) {
      if (to[to.size() - back] == old * factor.frozen && (is_random || factor.frozen > 1))
        suspect_number(node, static_cast<double>(factor.frozen), factor.frozen);
    }
  }
}

}  // namespace onnxray::free_sizes
