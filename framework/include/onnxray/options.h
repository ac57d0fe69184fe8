#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "onnxray/diagnostics.h"

namespace onnxray {

/// The value of an option such as `ranges: {image: "0:1"}`.
using TextMap = std::map<std::string, std::string, std::less<>>;
using OptionValue = std::variant<bool, int64_t, double, std::string, TextMap>;
/// Settings of one pass, by option name.
using Options = std::map<std::string, OptionValue, std::less<>>;

/// An option that a pass declares.
struct OptionSpec {
  std::string name;
  OptionValue fallback;  ///< the default, which also gives the type
  std::string help;
  std::vector<std::string> choices = {};  ///< if any, a string must be one of them
  bool is_path = false;                   ///< in a pipeline file, it is relative to that file
};

/// The value as a pipeline file would have it.
ONNXRAY_API std::string to_string(const OptionValue& value);

}  // namespace onnxray
