#include "lists.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

namespace onnxray::ops::ml {
namespace {

template <class T> Tensor as_vector(const std::vector<T>& elements) {
  return Tensor::borrow<T>({std::ssize(elements)}, elements);
}

Tensor list_value(const NodeContext& node, const Attribute& attribute) {
  if (const auto* numbers = std::get_if<std::vector<float>>(&attribute.value)) return as_vector(*numbers);
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute.value)) return as_vector(*integers);
  if (const auto* strings = std::get_if<std::vector<std::string>>(&attribute.value)) return as_vector(*strings);
  const TensorPtr& stored = node.attribute<TensorPtr>(attribute.name);
  return stored->load().reshaped({stored->size()});
}

/// Integers that are equal exactly where the numbers are.
Sizes identities(const Tensor& numbers, bool as_integers) {
  if (as_integers) return numbers.to_vector<int64_t>();
  Sizes bits;
  for (const double number : numbers.to_vector<double>()) {
    // Adding 0 turns -0 into 0.
    bits.push_back(
        std::bit_cast<int64_t>(std::isnan(number) ? std::numeric_limits<double>::quiet_NaN() : number + 0.0));
  }
  return bits;
}

template <class Key, class Range> Sizes last_positions(const Range& keys, const Range& wanted) {
  std::unordered_map<Key, int64_t> known;
  for (int64_t at = 0; at < std::ssize(keys); ++at) known[keys[at]] = at;
  Sizes positions;
  for (const auto& key : wanted) {
    const auto found = known.find(key);
    positions.push_back(found == known.end() ? -1 : found->second);
  }
  return positions;
}

}  // namespace

Tensor optional_list(const NodeContext& node, Names names) {
  for (const std::string_view name : names) {
    const Attribute* attribute = node.node().find_attribute(name);
    if (attribute == nullptr) continue;
    Tensor elements = list_value(node, *attribute);
    if (elements.size() > 0) return elements;
  }
  return {ElementType::Float, {0}};
}

Tensor required_list(const NodeContext& node, Names names) {
  Tensor elements = optional_list(node, names);
  if (elements.size() == 0) node.fail(fmt::format("{} is missing or empty", fmt::join(names, " or ")));
  return elements;
}

void require_length(const NodeContext& node, std::string_view name, size_t length, size_t needed) {
  if (length != needed) node.fail(fmt::format("{} has {} entries, but {} are needed", name, length, needed));
}

Sizes positions_in(const NodeContext& node, const Tensor& keys, const Tensor& wanted) {
  const bool strings = keys.element_type() == ElementType::String;
  if (strings != (wanted.element_type() == ElementType::String)) {
    node.fail(fmt::format("the input is {}, but the keys are {}", name_of(wanted.element_type()),
                          name_of(keys.element_type())));
  }
  if (strings) return last_positions<std::string_view>(keys.data<std::string>(), wanted.data<std::string>());
  const bool integers = is_integer(keys.element_type());
  Sizes positions = last_positions<int64_t>(identities(keys, integers), identities(wanted, integers));
  if (!integers || !is_floating(wanted.element_type())) return positions;
  const auto numbers = wanted.to_vector<double>();
  for (size_t at = 0; at < numbers.size(); ++at) {
    if (!std::isfinite(numbers[at])) positions[at] = -1;
  }
  return positions;
}

void look_up(const Tensor& values, const Sizes& positions, const Tensor& fallback, Tensor target) {
  for (int64_t at = 0; at < target.size(); ++at) {
    target.copy_from(positions[at] < 0 ? fallback : values, std::max<int64_t>(positions[at], 0), at, 1);
  }
}

}  // namespace onnxray::ops::ml
