#pragma once

#include <optional>

#include "onnxray/analysis.h"

namespace onnxray {

/// An output that may take over the storage of an input of its node; both by position.
struct Reuse {
  /// The input's bytes against the output's. With `Greater` the two have as many elements, of unlike widths.
  enum class Kind : uint8_t { Equal, Greater };

  uint32_t output = 0;
  uint32_t input = 0;
  Kind kind = Kind::Equal;

  /// As in annotations: `0:1:equal`.
  [[nodiscard]] std::string to_string() const {
    return std::to_string(output) + ':' + std::to_string(input) + (kind == Kind::Equal ? ":equal" : ":greater");
  }
  bool operator==(const Reuse&) const = default;
};

/// Which nodes can run in place when every graph runs in the order of `Graph::nodes`.
///
/// The claims are safe to follow, any or all of them, even where views share their input's storage: that storage is
/// an intermediate's of the node's own graph, it is not constant, and nothing reads it later.
struct InPlace : AnalysisResult {
  static constexpr std::string_view name = "inplace";

  NodeMap<std::optional<Reuse>> nodes;

  const std::optional<Reuse>& operator[](const Node& node) const { return nodes[node]; }
};

}  // namespace onnxray
