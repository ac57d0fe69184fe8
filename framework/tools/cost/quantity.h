#pragma once

#include <charconv>
#include <string>

namespace onnxray::tools {

/// A number and its unit, as in `1.5 GB`.
struct Quantity {
  explicit Quantity(std::string_view text) {
    const char* end = text.data() + text.size();
    unit.assign(std::from_chars(text.data(), end, number).ptr, end);
    std::erase(unit, ' ');
  }

  long double number = -1;  ///< if there is none
  std::string unit;
};

}  // namespace onnxray::tools
