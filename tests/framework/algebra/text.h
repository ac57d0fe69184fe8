#pragma once

// Dimensions and conditions written as text. Names that start with `z` may be 0, and those that start with `s` may be
// negative; all others are at least 1.

#include <array>

#include "onnxray/facts.h"

namespace onnxray::testing {

inline Dim named_size(const std::string& name) {
  return Dim::symbol(name, {name[0] == 's' ? Interval::no_low : name[0] == 'z' ? 0 : 1, Interval::no_high});
}

inline Dim dim_of(std::string_view text) { return Dim::parse(text, named_size); }

inline Condition condition_of(std::string_view text) {
  if (const size_t joint = text.find(" or "); joint != std::string_view::npos) {
    return condition_of(text.substr(0, joint)) || condition_of(text.substr(joint + 4));
  }
  using Compare = Condition (*)(const Dim&, const Dim&);
  const std::array<std::pair<std::string_view, Compare>, 6> signs = {
      {{"==", eq}, {"!=", ne}, {">=", ge}, {"<=", le}, {">", gt}, {"<", lt}}};
  for (const auto& [sign, compare] : signs) {
    const size_t at = text.find(sign);
    if (at != std::string_view::npos) return compare(dim_of(text.substr(0, at)), dim_of(text.substr(at + sign.size())));
  }
  return ne(dim_of(text), 0);
}

inline Facts facts_of(std::initializer_list<std::string_view> conditions) {
  Facts facts;
  for (const std::string_view condition : conditions) facts.learn(condition_of(condition));
  return facts;
}

}  // namespace onnxray::testing
