#pragma once

#include "onnxray/results/releases.h"

namespace onnxray::analyses {

/// Lists each value at the last node of its own graph that needs it.
class LastUses {
 public:
  explicit LastUses(const Model& model);

  /// Adds the lists of `graph`, when its nodes run in `order`.
  void add(const Graph& graph, std::span<const Node* const> order);
  [[nodiscard]] Releases take() && { return std::move(releases_); }

 private:
  ValueMap<const Node*> last_;
  Releases releases_;
};

}  // namespace onnxray::analyses
