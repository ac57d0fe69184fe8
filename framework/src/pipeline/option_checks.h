#pragma once

#include "onnxray/options.h"

namespace onnxray {

/// Throws Error, with the nearest name, if there is no such option.
const OptionSpec& find_option(const std::vector<OptionSpec>& specs, std::string_view name);
/// `value` in the option's type. Throws Error if it does not fit.
OptionValue checked_option(const OptionSpec& spec, const OptionValue& value);
/// `given`, with defaults for the rest of `specs`. Throws Error for an unknown option or a value that does not fit.
Options complete_options(const std::vector<OptionSpec>& specs, const Options& given);
/// The same for the pass `name`, with what `by_pass` has for it.
Options options_of_pass(const std::string& name, const std::vector<OptionSpec>& specs,
                        const std::map<std::string, Options, std::less<>>& by_pass);
/// Throws Error if a pass, or a backend, reads an option that it does not declare.
const OptionValue& declared_option(const Options& options, std::string_view name);

}  // namespace onnxray
