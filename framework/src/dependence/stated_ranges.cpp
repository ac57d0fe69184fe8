#include "onnxray/stated_ranges.h"

#include <fmt/format.h>

#include <cmath>

#include "support/numbers.h"

namespace onnxray {
namespace {

std::optional<double> parse_end(std::string_view text, std::optional<double> if_empty) {
  const size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return if_empty;
  const std::optional<double> number = number_in<double>(text.substr(first, text.find_last_not_of(' ') + 1 - first));
  return number && !std::isnan(*number) ? number : std::nullopt;
}

/// Reads `-1:1`, `0:`, `:255` or `7`.
ValueRange parse_value_range(const std::string& place, std::string_view text) {
  const size_t colon = text.find(':');
  const bool has_ends = colon != std::string_view::npos;
  const auto low = has_ends ? parse_end(text.substr(0, colon), -ValueRange::unbounded) : parse_end(text, std::nullopt);
  const auto high = has_ends ? parse_end(text.substr(colon + 1), ValueRange::unbounded) : low;
  if (!low || !high) throw Error(place, in_quotes(text) + " is neither a number nor a range, as -1:1 or 0:");
  if (*low > *high) throw Error(place, "the range " + in_quotes(text) + " is empty");
  return {*low, *high};
}

}  // namespace

ElementType innermost_element_type(const Type& type) {
  return type.inner ? innermost_element_type(*type.inner) : type.element_type;
}

ValueRange range_of_type(ElementType type) {
  return is_integer(type) || type == ElementType::Bool ? ValueRange{lowest_of(type), largest_of(type)} : ValueRange{};
}

StatedRanges read_stated_ranges(const TextMap& texts, const Graph& graph, const ShapeInference& shapes) {
  StatedRanges ranges;
  for (const auto& [name, text] : texts) {
    const Value* input = graph.find(name);
    if (input == nullptr || !input->is_input() || input->is_fixed_initializer()) {
      std::vector<std::string> names;
      for (const Value* other : graph.inputs()) {
        if (!other->is_fixed_initializer()) names.push_back(other->name());
      }
      throw Error("a range is stated for " + in_quotes(name) + ", which is no input" + did_you_mean(name, names));
    }
    const std::string place = "input " + in_quotes(name);
    const ValueRange range = ranges[input] = parse_value_range(place, text);
    const ElementType type = innermost_element_type(shapes.type(*input));
    if (range.high < range_of_type(type).low || range.low > range_of_type(type).high)
      throw Error(place, fmt::format("no {} lies in the range {}", name_of(type), in_quotes(text)));
  }
  return ranges;
}

}  // namespace onnxray
