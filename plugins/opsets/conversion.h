#pragma once

#include "rules.h"

namespace onnxray::opsets {

/// Converts the model to `opset`, or leaves it as it is and says why, with a note for each node in the way.
[[nodiscard]] std::optional<Diagnostic> convert(Draft& draft, int opset);

/// Whether it is an Upsample or a Scatter with its usual meaning, whatever its opset.
bool is_deprecated(const Registry& registry, const Node& node);
/// A rule for such a node: it gives way to its successor once the opset has that.
void cross_deprecated(NodeEditor& edit);
/// The rewrite of that name.
void replace_deprecated(RewriteContext& context);

/// Why the node is no valid one of `opset`, by its attributes, the number of its inputs and outputs, and their types.
/// Nothing for a node of another domain than ai.onnx.
std::optional<std::string> schema_fault(const Draft& draft, const Node& node, int opset);
/// The first IR version that has the model's opsets and types.
int64_t needed_ir_version(Draft& draft);

}  // namespace onnxray::opsets
