#pragma once

#include "onnxray/shape_context.h"

namespace onnxray::yaml {

/// An input or output of an operator that is defined in YAML, as `X: T[..., n, 2*k]`.
struct TensorPattern {
  std::string name;
  ElementType element_type = ElementType::Unknown;
  std::string type_variable = {};  ///< in place of `element_type`
  bool has_shape = false;
  bool has_leading = false;            ///< it starts with `...`
  std::vector<std::string> dims = {};  ///< names or expressions

  /// Throws Error for a mistake in `text`. The expressions are not looked into.
  static TensorPattern parse(std::string name, std::string_view text);
};

struct AttributePattern {
  std::string name;
  AttributeValue value;  ///< the default, or else any value of the right type
  bool has_default;
};

/// What an operator file says about types and shapes.
struct Signature {
  std::vector<AttributePattern> attributes;
  std::vector<TensorPattern> inputs;
  std::vector<TensorPattern> outputs;

  /// The operator's shape rule.
  void infer(ShapeContext& node) const;
};

/// Whether `text` is a name as in C or Python.
bool is_plain_name(std::string_view text);

}  // namespace onnxray::yaml
