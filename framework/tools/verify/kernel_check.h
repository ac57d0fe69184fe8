#pragma once

#include "onnxray/execution/interpreter.h"
#include "verify/findings.h"

namespace onnxray::tools {

/// Runs a node that has no subgraph, and holds its kernel to what its operator's definition promises: that it writes
/// all of its outputs and nothing else, and that it is deterministic, a view, or able to run in place if it says so.
/// Returns outputs in memory of their own. Throws FalseClaim if they cannot be trusted.
std::vector<Datum> run_checked_kernel(const execution::Interpreter& interpreter, const Node& node,
                                      std::span<const Datum> inputs, Findings& findings);

/// Fills a tensor that must not be read again with bytes that are NaN as floats.
void poison(const Datum& datum);

}  // namespace onnxray::tools
