#include "onnxray/opkit/choice.h"

#include <fmt/format.h>

#include <algorithm>

namespace onnxray::ops {

size_t choice_of(const NodeContext& node, std::string_view attribute, std::initializer_list<std::string_view> words) {
  if (!node.has_attribute(attribute)) return 0;
  const auto& word = node.attribute<std::string>(attribute);
  const auto* found = std::find(words.begin(), words.end(), word);
  if (found == words.end())
    node.fail(fmt::format("{} is {}; it must be one of {}", attribute, in_quotes(word), fmt::join(words, ", ")));
  return found - words.begin();
}

bool strict_flag(const NodeContext& node, std::string_view attribute, int64_t fallback) {
  const auto number = node.attribute<int64_t>(attribute, fallback);
  if (number != 0 && number != 1) node.fail(fmt::format("{} is {}; it must be 0 or 1", attribute, number));
  return number == 1;
}

}  // namespace onnxray::ops
