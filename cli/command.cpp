#include "command.h"

#include <fmt/format.h>

#include <cmath>

#include "onnxray/diagnostics.h"

namespace onnxray::cli {

Parameter Parameter::required() const {
  Parameter changed = *this;
  changed.is_required = true;
  return changed;
}

Parameter Parameter::with_default(std::string value) const {
  Parameter changed = *this;
  changed.fallback = std::move(value);
  return changed;
}

Parameter Parameter::one_of(std::vector<std::string> values) const {
  Parameter changed = *this;
  changed.choices = std::move(values);
  return changed;
}

Parameter flag(std::string names, std::string help) {
  return {Parameter::Kind::Flag, std::move(names), "", std::move(help)};
}

Parameter option(std::string names, std::string placeholder, std::string help) {
  return {Parameter::Kind::Single, std::move(names), std::move(placeholder), std::move(help)};
}

Parameter repeated(std::string names, std::string placeholder, std::string help) {
  return {Parameter::Kind::Repeated, std::move(names), std::move(placeholder), std::move(help)};
}

Parameter positional(std::string name, std::string help) {
  return option(std::move(name), "", std::move(help)).required();
}

std::vector<Parameter> under_heading(const std::string& heading, std::vector<Parameter> parameters) {
  for (Parameter& parameter : parameters) parameter.heading = heading;
  return parameters;
}

std::vector<Parameter> Command::all_parameters() const {
  std::vector<Parameter> all;
  const auto append = [&](const std::vector<Parameter>& more) { all.insert(all.end(), more.begin(), more.end()); };
  if (takes == Takes::Model) all.push_back(positional("MODEL", "An ONNX file"));
  if (takes == Takes::Models) all.push_back(repeated("MODEL", "", "An ONNX file, or several").required());
  append(parameters);
  if (takes == Takes::Model || takes == Takes::Models) {
    append(under_heading(
        "What you know of the inputs",
        {repeated("--dim", "NAME=SIZE", "Bind a dimension (seq=128) or give its range (seq=1:512, past=1:)"),
         repeated("--shape", "INPUT=SIZES", "Bind the axes of an input by position (x=1,3,48,192 or x=1,3,?,?)"),
         repeated("--value", "INPUT=VALUE", "Fix the content of a small input (use_cache=true)"),
         flag("--constant-weights", "Take weights that the model lists as inputs for constants")}));
  }
  if (takes != Takes::Nothing) {
    append(under_heading(
        "What to load",
        {option("--pipeline", "FILE", "A YAML pipeline: plugins, operators, dimensions and passes"),
         repeated("--plugin", "LIBRARY", "A plugin library"),
         repeated("--operators", "FILE", "An operator file, as `define` drafts it, or a library of functions")}));
  }
  return all;
}

std::string Arguments::text(std::string_view key) const { return has(key) ? list(key).back() : std::string(); }

const std::vector<std::string>& Arguments::list(std::string_view key) const {
  static const std::vector<std::string> none;
  const auto found = values_.find(key);
  return found == values_.end() ? none : found->second;
}

int64_t Arguments::integer(std::string_view key, int64_t at_least) const {
  int64_t value = 0;
  if (read_number(text(key), value) && value >= at_least) return value;
  throw UsageError{fmt::format("{} must be an integer of at least {}, not {}", key, at_least, in_quotes(text(key)))};
}

double Arguments::number(std::string_view key) const {
  double value = 0;
  if (read_number(text(key), value) && std::isfinite(value)) return value;
  throw UsageError{fmt::format("{} must be a number, not {}", key, in_quotes(text(key)))};
}

std::vector<std::pair<std::string, std::string>> Arguments::pairs(std::string_view key, std::string_view form,
                                                                  Sign sign) const {
  std::vector<std::pair<std::string, std::string>> all;
  for (const std::string& word : list(key)) {
    const size_t equals = sign == Sign::First ? word.find('=') : word.rfind('=');
    if (equals == std::string::npos || equals == 0)
      throw UsageError{fmt::format("{} takes {}, not {}", key, form, in_quotes(word))};
    all.emplace_back(word.substr(0, equals), word.substr(equals + 1));
  }
  return all;
}

}  // namespace onnxray::cli
