#include "onnxray/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pipeline/option_checks.h"

namespace onnxray {

const OptionSpec& find_option(const std::vector<OptionSpec>& specs, std::string_view name) {
  std::vector<std::string> names;
  for (const OptionSpec& spec : specs) {
    if (spec.name == name) return spec;
    names.push_back(spec.name);
  }
  throw Error("unknown option " + in_quotes(name) + (names.empty() ? "; there are none" : did_you_mean(name, names)));
}

OptionValue checked_option(const OptionSpec& spec, const OptionValue& value) {
  static constexpr std::array<std::string_view, std::variant_size_v<OptionValue>> kinds = {
      "true or false", "an integer", "a number", "a string", "a mapping"};
  if (std::holds_alternative<double>(spec.fallback) && std::holds_alternative<int64_t>(value)) {
    return static_cast<double>(std::get<int64_t>(value));
  }
  if (value.index() != spec.fallback.index()) {
    throw Error(fmt::format("the option {} must be {}, not {}", in_quotes(spec.name), kinds.at(spec.fallback.index()),
                            in_quotes(to_string(value))));
  }
  const auto* text = spec.is_path ? nullptr : std::get_if<std::string>(&value);
  if (text != nullptr && !spec.choices.empty() && std::count(spec.choices.begin(), spec.choices.end(), *text) == 0) {
    throw Error(fmt::format("the option {} must be one of {}, not {}{}", in_quotes(spec.name),
                            fmt::join(spec.choices, ", "), in_quotes(*text), did_you_mean(*text, spec.choices)));
  }
  return value;
}

Options complete_options(const std::vector<OptionSpec>& specs, const Options& given) {
  Options options;
  for (const auto& [name, value] : given) options.emplace(name, checked_option(find_option(specs, name), value));
  for (const OptionSpec& spec : specs) options.emplace(spec.name, spec.fallback);
  return options;
}

Options options_of_pass(const std::string& name, const std::vector<OptionSpec>& specs,
                        const std::map<std::string, Options, std::less<>>& by_pass) {
  const auto given = by_pass.find(name);
  return complete_options(specs, given == by_pass.end() ? Options() : given->second);
}

const OptionValue& declared_option(const Options& options, std::string_view name) {
  const auto found = options.find(name);
  if (found == options.end()) throw Error("it reads the option " + in_quotes(name) + ", which it does not declare");
  return found->second;
}

std::string to_string(const OptionValue& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  std::vector<std::string> entries;
  for (const auto& [key, text] : std::get<TextMap>(value)) entries.push_back(fmt::format("{}: {}", key, text));
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

}  // namespace onnxray
