#pragma once

// The sizes and conditions of an operator file.

#include <optional>

#include "onnxray/condition.h"

namespace onnxray::operator_file {

/// An operand that is no number: `n`, `padding[0]`, `rank(x)` or `shape(x)[axis]`.
struct Reference {
  std::string function = {};
  std::string name;
  std::optional<std::string> index = {};  ///< a size
};

/// What the names stand for. A size that is not known is `Dim::unknown()`. Either call may throw Error.
class Meanings {
 public:
  virtual ~Meanings() = default;
  [[nodiscard]] virtual Dim size(const Reference& reference) const = 0;
  /// Whether a string attribute has this text.
  [[nodiscard]] virtual bool has_text(const std::string& attribute, const std::string& text) const = 0;
};

/// These throw Error for a mistake in `text`.
Dim evaluate_size(std::string_view text, const Meanings& meanings);
/// Comparisons that are joined by `and` and `or`, as all that must hold.
std::vector<Condition> evaluate_condition(std::string_view text, const Meanings& meanings);
/// Nothing if `text` is more than one reference.
std::optional<Reference> as_reference(std::string_view text);

/// The names in `broadcast(a, b)`; none for other text.
std::vector<std::string> broadcast_tensors(std::string_view text);

/// The trimmed parts between the separators that are outside brackets and quotes.
std::vector<std::string> split_outside_brackets(std::string_view text, std::string_view separator);
/// Whether `text` is a name as in C or Python.
bool is_plain_name(std::string_view text);

}  // namespace onnxray::operator_file
