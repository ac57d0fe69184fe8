#include "containers.h"

#include <fmt/format.h>

#include "join.h"

namespace onnxray::ops::control {

const Inferred& sequence_input(const ShapeContext& node, size_t index) {
  const Inferred& value = node.input(index).inferred();
  if (value.type.kind != Type::Kind::Sequence && value.type.kind != Type::Kind::Unknown) {
    node.fail(fmt::format("input {} must be a sequence, but is {}", index, printable(value.type.to_string())));
  }
  return value;
}

Inferred sequence_of(const ShapeContext& node, std::vector<Inferred> items, const Type& like) {
  Type type = items.empty() ? like : items[0].type;
  for (const Inferred& item : items) type = common_type(node, type, item.type);
  Inferred sequence{.type = Type::sequence(std::move(type)), .length = std::ssize(items)};
  if (std::ssize(items) <= Inferred::max_elements) sequence.items = std::move(items);
  return sequence;
}

}  // namespace onnxray::ops::control
