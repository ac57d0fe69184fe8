#pragma once

#include "rules.h"

namespace onnxray::opsets {

/// Why the model of the context cannot be converted to `opset`, with a note for each node in the way.
std::optional<Diagnostic> why_not_convertible(const RewriteContext& context, int opset);
/// Converts a model that can be.
void convert(Draft& draft, int opset);

/// Why the node is no valid one of `opset`, by its attributes, the number of its inputs and outputs, and their types.
std::optional<std::string> schema_fault(const Draft& draft, const Node& node, int opset);
/// The first IR version that has the model's opsets and types.
int64_t needed_ir_version(Draft& draft);

}  // namespace onnxray::opsets
