#include "schemas.h"

#include <algorithm>
#include <charconv>

namespace onnxray::opsets {
namespace {

/// A bit for each element type.
struct TypeSet {
  uint32_t tensors;
  uint32_t sequences;
  uint32_t optional_tensors;
  uint32_t optional_sequences;
};

#include "schemas.inc"

std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(words.size(), word.size() + 1));
  return word;
}

std::optional<Port> port_at(std::string_view words, size_t index) {
  for (size_t position = 0; !words.empty(); ++position) {
    const std::string_view word = take_word(words);
    if (position != index && !word.ends_with('*')) continue;
    Port port{word[0], 0};
    std::from_chars(&word[1], word.data() + word.size(), port.type_set);
    return port;
  }
  return std::nullopt;
}

}  // namespace

bool Port::takes(const Type& type) const {
  const Type* inner = &type;
  const auto enter = [&](Type::Kind kind) {
    if (inner->kind != kind || !inner->inner) return false;
    inner = inner->inner.get();
    return true;
  };
  const bool is_optional = enter(Type::Kind::Optional);
  const bool is_sequence = enter(Type::Kind::Sequence);
  if (!inner->is_tensor() || inner->element_type == ElementType::Unknown) return true;
  const TypeSet& set = type_sets[type_set];
  const uint32_t plain = is_sequence ? set.sequences : set.tensors;
  const uint32_t optional = is_sequence ? set.optional_sequences : set.optional_tensors;
  return ((is_optional ? optional : plain) >> static_cast<uint32_t>(inner->element_type) & 1U) != 0;
}

std::optional<Port> Schema::input(size_t index) const { return port_at(inputs, index); }

std::optional<Port> Schema::output(size_t index) const { return port_at(outputs, index); }

bool Schema::has_attribute(std::string_view attribute) const {
  for (std::string_view rest = attributes; !rest.empty();) {
    if (take_word(rest) == attribute) return true;
  }
  return false;
}

int newest_known_opset() { return static_cast<int>(std::size(ir_versions)) - 1; }

int ir_version_of(int opset) { return ir_versions[std::clamp(opset, 0, newest_known_opset())]; }

const Schema* find_schema(std::string_view name, int opset) {
  const Schema* found = nullptr;
  for (const Schema& schema : std::ranges::equal_range(schemas, name, {}, &Schema::name)) {
    if (schema.since <= opset) found = &schema;
  }
  return found;
}

}  // namespace onnxray::opsets
