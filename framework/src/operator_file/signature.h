#pragma once

// What an operator file says about types and shapes. Sizes and conditions stay text (expression.h).

#include "onnxray/model.h"
#include "onnxray/operator.h"
#include "yaml/document.h"

namespace onnxray::operator_file {

/// Matches any type or size, each time anew.
inline constexpr std::string_view anything = "_";

/// `T[..., n, 2*k]`
struct TensorForm {
  /// An element type, a variable, an int attribute that holds a type's number, or `anything`.
  std::string type;
  /// Absent for any shape. One that starts with `...` stands for several.
  std::optional<std::vector<std::string>> dims = {};

  /// Where the first `...` is.
  [[nodiscard]] std::optional<size_t> group() const;
  [[nodiscard]] bool fits_rank(size_t rank) const;
  [[nodiscard]] std::string to_string() const;
};

/// An input or output: `T[n, 4] | T[n, c, 4]`, and then `?`, `*` or `+`.
struct TensorPattern {
  std::string name;
  std::vector<TensorForm> forms;
  bool is_optional = false;
  bool is_variadic = false;
};

struct AttributePattern {
  std::string name;
  AttributeValue kind;  ///< any value of the right type; none if all types pass
  AttributeValue fallback = {};
  bool is_required = false;
  std::vector<std::string> choices = {};
};

/// One of an operator's alternatives. All have the same tensors.
struct Case {
  std::string when = {};
  std::vector<TensorPattern> inputs = {};
  std::vector<TensorPattern> outputs = {};
  std::vector<std::pair<std::string, std::string>> sizes = {};
  std::vector<std::string> requirements = {};
};

struct Signature {
  std::vector<AttributePattern> attributes;
  /// What each type variable may be, where that is limited.
  std::map<std::string, std::vector<ElementType>> types;
  /// The first that fits a node holds.
  std::vector<Case> cases;
  /// The inputs whose elements are read as sizes.
  Positions size_inputs;

  [[nodiscard]] const std::vector<TensorPattern>& inputs() const { return cases.front().inputs; }
  [[nodiscard]] const std::vector<TensorPattern>& outputs() const { return cases.front().outputs; }
  /// Null if there is none.
  [[nodiscard]] const AttributePattern* attribute(std::string_view name) const;
};

std::optional<size_t> position_of(const std::vector<TensorPattern>& tensors, std::string_view name);

/// Throws Error at the line of a mistake. What the entry leaves out is taken from `body`, which may be null.
Signature read_signature(const yaml::Part& entry, const Function* body);

}  // namespace onnxray::operator_file
