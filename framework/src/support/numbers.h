#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace onnxray {

/// Nothing unless all of `text` is a decimal number that fits. It takes no blanks and no plus sign.
template <class Number> std::optional<Number> number_in(std::string_view text) {
  Number number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, number);
  return failure == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

/// The same, but it takes a plus sign.
template <class Number> std::optional<Number> signed_number_in(std::string_view text) {
  return number_in<Number>(text.substr(text.starts_with('+') ? 1 : 0));
}

}  // namespace onnxray
