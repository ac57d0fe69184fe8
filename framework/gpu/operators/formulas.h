#pragma once

// The formulas of operators.

#include "onnxray/gpu/formulas.h"

namespace onnxray::gpu {

struct FormulaInputs {
  std::vector<ElementType> types;  ///< unknown for an omitted one
  ElementType result;
  std::optional<double> exponent = {};  ///< the number in input 1, if that is a constant
};

/// The domain and name of each operator that has a formula.
std::vector<std::pair<std::string_view, std::string_view>> operators_with_formulas();

/// Nothing if the node's operator has none for these types. Fails for attributes that are invalid.
std::optional<std::string> formula_of(const NodeContext& node, const FormulaInputs& inputs);
/// For Sum, Mean, Min and Max: the sum, the least or the largest of so many operands.
std::string joined_operands(const NodeContext& node, size_t count, ElementType type);

}  // namespace onnxray::gpu
