#pragma once

// The syntax of patterns: what is matched, conditions, and replacements.

#include <map>
#include <string>
#include <vector>

#include "onnxray/diagnostics.h"

namespace onnxray::detail {

struct Term {
  enum class Kind {
    Name,           ///< also `_`, `$given` and `opset`
    Integer,        ///< in `integer` and `real`
    Real,           ///< in `real`
    Text,           ///< in quotes
    List,           ///< of the operands
    Call,           ///< of an operator
    Attribute,      ///< `text` has the value of the one operand
    Rest,           ///< `...`, or `...text`
    Choice,         ///< one of the operands
    Shared,         ///< the operand, which other nodes may read
    Operation,      ///< in an expression: a sign such as `+`, `not` or `if`, `[` for an index or `:` for a slice
    Function,       ///< `integer` is its position in `condition_functions`
    Comparison,     ///< a chain, with `signs` between the operands
    Comprehension,  ///< of an item, the list that the variable `text` goes over, and perhaps a filter
  };

  Kind kind;
  size_t begin = 0;  ///< in the source
  size_t end = 0;
  std::string text = {};
  std::vector<Term> operands = {};
  std::vector<Term> attributes = {};
  std::string domain = {};
  int64_t integer = 0;
  double real = 0;
  bool is_optional = false;
  std::vector<std::string> signs = {};
};

/// The names in an expression about one node. Any other name stands for an attribute.
struct Vocabulary {
  std::vector<std::string> values;
  std::vector<std::string> others;
};

struct Formula {
  enum class Role { Match, Condition, Replacement };

  /// A condition or replacement may use the names of `match`. Throws Error with the column of a mistake.
  Formula(std::string_view text, Role role, const Formula* match = nullptr);
  /// An expression that belongs to no pattern. The attributes that it reads are in `attribute_names`.
  Formula(std::string_view text, const Vocabulary& vocabulary);

  [[nodiscard]] const Term* definition_of(std::string_view name) const;
  [[nodiscard]] std::string text_of(const Term& term) const { return source.substr(term.begin, term.end - term.begin); }
  [[nodiscard]] Error error_at(size_t offset, const std::string& message) const;

  std::string source;
  Role role;
  Term result = {Term::Kind::Name};
  std::map<std::string, Term, std::less<>> definitions;
  /// Those that stand for values, and for attributes.
  std::vector<std::string> value_names;
  std::vector<std::string> attribute_names;
};

}  // namespace onnxray::detail
