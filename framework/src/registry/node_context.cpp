#include "onnxray/node_context.h"

#include <fmt/format.h>

#include <array>

#include "graph/store.h"
#include "onnxray/operator.h"

namespace onnxray {
namespace {

std::string_view attribute_kind_phrase(const AttributeValue& value) {
  static constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> phrases = {"empty",
                                                                                                "an integer",
                                                                                                "a float",
                                                                                                "a string",
                                                                                                "a tensor",
                                                                                                "a graph",
                                                                                                "a type",
                                                                                                "a list of integers",
                                                                                                "a list of floats",
                                                                                                "a list of strings",
                                                                                                "a list of tensors",
                                                                                                "a list of graphs",
                                                                                                "a list of types"};
  return phrases.at(value.index());
}

}  // namespace

uint64_t& detail::node_requests() {
  thread_local uint64_t count = 0;
  return count;
}

const Node& NodeContext::node() const {
  ++detail::node_requests();
  return *node_;
}

size_t NodeContext::axis(int64_t axis, size_t rank) const {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) fail(fmt::format("axis {} is out of range for rank {}", axis, rank));
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> NodeContext::axes(std::span<const int64_t> axes, size_t rank) const {
  std::vector<size_t> result;
  std::vector<bool> seen(rank);
  for (const int64_t given : axes) {
    const size_t position = axis(given, rank);
    if (seen[position]) fail(fmt::format("axis {} is given twice", position));
    seen[position] = true;
    result.push_back(position);
  }
  return result;
}

void NodeContext::fail(std::string message) const { throw Error(node_->place(), std::move(message)); }

const AttributeValue& NodeContext::attribute_value(std::string_view name) const {
  if (const Attribute* own = node_->find_attribute(name)) return own->value;
  for (const Attribute& declared : definition_->attributes) {
    if (declared.name == name && !std::holds_alternative<std::monostate>(declared.value)) return declared.value;
  }
  fail(fmt::format("the attribute {} is missing", in_quotes(name)));
}

void NodeContext::fail_attribute_type(std::string_view name, const AttributeValue& expected) const {
  fail(fmt::format("the attribute {} must be {}, but is {}", in_quotes(name), attribute_kind_phrase(expected),
                   attribute_kind_phrase(attribute_value(name))));
}

}  // namespace onnxray
