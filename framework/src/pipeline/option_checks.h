#pragma once

#include "onnxray/options.h"

namespace onnxray {

/// Throws Error, with the nearest name, if there is no such option.
const OptionSpec& find_option(const std::vector<OptionSpec>& specs, std::string_view name);
/// `value` in the option's type. Throws Error if it does not fit.
OptionValue checked_option(const OptionSpec& spec, const OptionValue& value);

}  // namespace onnxray
