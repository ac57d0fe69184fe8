#pragma once

#include <unordered_set>

#include "onnxray/inference.h"

namespace onnxray::detail {

/// Finds where a rewrite has left a model that no longer has its types, or a node that its operator cannot have.
class TypeCheck {
 public:
  /// For the model as it is before the rewrite.
  TypeCheck(const Registry& registry, const Model& model, const ShapeInference& shapes);

  /// Throws Error at the node, given an inference of the rewritten model.
  void operator()(const ShapeInference& shapes) const;

 private:
  [[nodiscard]] std::optional<std::string> attribute_fault(const Node& node) const;
  [[nodiscard]] bool are_unlike(const Type& before, const Type& after, bool has_samples) const;

  const Registry& registry_;
  const Model& model_;
  std::vector<std::pair<const Value*, Type>> types_;
  /// Input sizes that the model accepted.
  std::vector<Bindings> samples_;
  std::unordered_set<const Node*> excused_;
};

}  // namespace onnxray::detail
