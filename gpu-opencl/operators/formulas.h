#pragma once

// Element-wise operators as OpenCL expressions, in which `$0`, `$1`, ... stand for the inputs and `$V` for the type of
// the result. They may call kernels/functions.cl. Where all types are floats, they hold for vectors too.

#include "onnxray/opkit/fused.h"
#include "runtime/implementation.h"

namespace onnxray::opencl {

struct FormulaInputs {
  std::vector<ElementType> types;  ///< unknown for an omitted one
  ElementType result;
  std::optional<double> exponent = {};  ///< the number in input 1, if that is a constant
};

/// The domain and name of each operator that has a formula.
std::vector<std::pair<std::string_view, std::string_view>> operators_with_formulas();

/// Nothing if the node's operator has none for these types. Fails for attributes that are invalid.
std::optional<std::string> formula_of(const NodeContext& node, const FormulaInputs& inputs);
/// Of one float, `$0`.
std::string formula_of(const ops::FusedActivation& activation);

/// An expression for exactly this number.
std::string float_literal(float number);

/// `formula` with `operands[i]` for each `$i`.
std::string with_operands(std::string_view formula, const std::vector<std::string>& operands);

}  // namespace onnxray::opencl
