#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

/// A message for a person, with the place that it is about.
struct ONNXRAY_API Diagnostic {
  std::string place;  ///< `node 41 "/decoder/Concat" (Concat)`, `pipeline.yaml:3`, or empty
  std::string message;
  std::vector<std::string> notes = {};

  /// `place: message`, then a line for each note. Safe to print on a terminal.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const Diagnostic&) const = default;
};

/// What the library throws when it refuses a model, a configuration or data.
class ONNXRAY_API Error : public std::exception {
 public:
  explicit Error(std::string message);
  Error(std::string place, std::string message);
  explicit Error(Diagnostic diagnostic);

  [[nodiscard]] const Diagnostic& diagnostic() const { return diagnostic_; }
  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }

  /// The same error at `place`, unless it has a place already.
  [[nodiscard]] Error at(std::string place) const;
  [[nodiscard]] Error with_note(std::string note) const;

 private:
  Diagnostic diagnostic_;
  std::string text_;
};

/// `text` with control characters and bytes that are not UTF-8 written as escapes.
ONNXRAY_API std::string printable(std::string_view text);

/// `printable(text)` in double quotes.
ONNXRAY_API std::string in_quotes(std::string_view text);

/// `; did you mean "NAME"?` for the candidate nearest to `name`, or nothing if there are no candidates.
ONNXRAY_API std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace onnxray
