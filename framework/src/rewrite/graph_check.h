#pragma once

#include <set>

#include "onnxray/model.h"
#include "onnxray/registry.h"

namespace onnxray::detail {

/// Finds what a rewrite has broken, in one pass over the nodes.
class GraphCheck {
 public:
  /// Operators that `model` has outside their opsets already are no rewrite's fault.
  GraphCheck(const Registry& registry, const Model& model);

  /// Sorts a graph whose nodes are merely out of order. Throws Error for a cycle, a value that is gone or hidden, and
  /// an operator that the model's opsets lack.
  void operator()(Model& model) const;

 private:
  [[nodiscard]] std::optional<std::string> opset_fault(const Node& node) const;

  const Registry& registry_;
  std::set<std::pair<std::string, std::string>> excused_;
};

}  // namespace onnxray::detail
