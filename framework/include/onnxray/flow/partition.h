#pragma once

#include <functional>

#include "onnxray/graph.h"

namespace onnxray {

/// Splits the nodes of `graph` that pass `is_member` into connected parts, each in the graph's order. No path leaves a
/// part and comes back to it, so each can be replaced by one node.
ONNXRAY_API std::vector<std::vector<const Node*>> partition(const Graph& graph,
                                                            const std::function<bool(const Node&)>& is_member);

}  // namespace onnxray
