#pragma once

// A command is a file in commands/ with a function that returns its Command, listed in commands.h.

#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace onnxray::cli {

/// Wrong usage, which ends the program with status 2. An Error ends it with status 1.
struct UsageError {
  std::string message;
};

/// Something that a command takes. The functions below make them.
struct Parameter {
  enum class Kind { Flag, Single, Repeated };

  Kind kind;
  std::string names;        ///< `--json`, `-o,--output`, or `VALUE` for a positional one; the last is its key
  std::string placeholder;  ///< `FILE`
  std::string help;
  bool is_required = false;
  std::string fallback = {};
  std::vector<std::string> choices = {};
  std::string heading = "Options";  ///< in the help text

  [[nodiscard]] std::string key() const { return names.substr(names.rfind(',') + 1); }
  [[nodiscard]] Parameter required() const;
  [[nodiscard]] Parameter with_default(std::string value) const;
  [[nodiscard]] Parameter one_of(std::vector<std::string> values) const;
};

Parameter flag(std::string names, std::string help);
Parameter option(std::string names, std::string placeholder, std::string help);
Parameter repeated(std::string names, std::string placeholder, std::string help);
/// A required argument that follows MODEL.
Parameter positional(std::string name, std::string help);
std::vector<Parameter> under_heading(const std::string& heading, std::vector<Parameter> parameters);

/// Whether all of `text` is a number of that type.
template <class Number> bool read_number(const std::string& text, Number& number) {
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && stop == text.data() + text.size();
}

/// What the user gave, by each parameter's key: `--output`, `VALUE`.
class Arguments {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;
  explicit Arguments(Values values) : values_(std::move(values)) {}

  /// Whether it was given, or has a default.
  [[nodiscard]] bool has(std::string_view key) const { return !list(key).empty(); }
  /// Empty if it was not given.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] const std::vector<std::string>& list(std::string_view key) const;
  /// These throw UsageError unless the value is such a number.
  [[nodiscard]] int64_t integer(std::string_view key, int64_t at_least = 0) const;
  [[nodiscard]] double number(std::string_view key) const;

  /// Which `=` ends a name, where there are several.
  enum class Sign { First, Last };
  /// Each `NAME=TEXT` as the two. Throws UsageError, which shows `form`, for a word without a name.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> pairs(std::string_view key, std::string_view form,
                                                                       Sign sign = Sign::Last) const;

 private:
  Values values_;
};

struct Command {
  /// The shared parameters: none; `--pipeline` and its like; or those, `--dim` and its like, and one MODEL or
  /// several. workspace.h reads them.
  enum class Takes { Nothing, Plugins, Model, Models };

  std::string name;
  std::string summary;
  Takes takes;
  std::vector<Parameter> parameters;
  /// Returns the exit status.
  int (*run)(const Arguments&);
  std::string heading = {};  ///< in the help text; commands.h sets it

  /// Its own and the shared ones.
  [[nodiscard]] std::vector<Parameter> all_parameters() const;
};

}  // namespace onnxray::cli
