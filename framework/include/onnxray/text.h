#pragma once

// ONNX's text syntax.

#include <functional>

#include "onnxray/model.h"

namespace onnxray {

/// Where a text is from, for messages, and what to ask of its nodes.
struct TextSource {
  std::string name = {};
  int first_line = 1;
  /// May throw Error, which gets the node's line.
  std::function<void(const Node&)> check = {};
};

/// Builds a model. Throws Error with the line of a mistake.
///
///     <ir_version: 10, opset_import: ["" : 21, "local" : 1]>      # optional; 10 and 21 are the defaults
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
ONNXRAY_API Model parse_model(std::string_view text, const TextSource& source = {});

/// The functions of a text that has only those, or of a model whose header states its `ir_version`.
ONNXRAY_API std::vector<Function> parse_functions(std::string_view text, const TextSource& source = {});

}  // namespace onnxray
