#pragma once

#include <optional>

#include "onnxray/analysis.h"
#include "onnxray/flow/storage.h"

namespace onnxray {

/// Which nodes can run in place when every graph runs in the order of `Graph::nodes`.
///
/// The claims are safe to follow, any or all of them, even where views share their input's storage: that storage is
/// an intermediate's of the node's own graph, it is not constant, and nothing reads it later.
struct InPlace : AnalysisResult {
  static constexpr std::string_view name = "inplace";

  /// At most one for each output, in their order, and each of another storage.
  NodeMap<std::vector<Reuse>> nodes;

  /// The node's first claim.
  std::optional<Reuse> operator[](const Node& node) const {
    return nodes[node].empty() ? std::nullopt : std::optional(nodes[node].front());
  }
};

}  // namespace onnxray
