#pragma once

#include <string_view>

#include "onnxray/model.h"

namespace onnxray::testing {

/// Builds a model from ONNX's text syntax. Throws Error with the line of a mistake.
///
///     <ir_version: 10, opset_import: ["" : 21, "local" : 1]>      # optional; these two numbers are the defaults
///     main (float[batch, 4] X, bool c) => (Y) <float[4] W = {1, 2, 3, 4}> {
///       [scale] a = Mul(X, W)
///       "b/0" = Clip(a, , W)
///       Y = local.Twice <alpha = 0.5> ("b/0")
///     }
///     <domain: "local", opset_import: ["" : 21]>
///     Twice <alpha: float = 1.0> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) }
///
/// As in ONNX, `float` is a scalar and `float[]` has an unknown rank. A domain that is used but not imported gets
/// version 1. An input with `= {...}` has a default.
Model parse_model(std::string_view text);

}  // namespace onnxray::testing
