#pragma once

#include "onnxray/rewrite/matching.h"

namespace onnxray::rewrites {

/// A constant target with which a Reshape at `node`, without `allowzero`, gives `input` the shape of the node's output
/// in every run; nothing if none can be proved to.
std::optional<Integers> constant_target(const RewriteContext& context, const Node& node, const Value* input);

}  // namespace onnxray::rewrites
