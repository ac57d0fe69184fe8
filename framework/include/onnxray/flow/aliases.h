#pragma once

#include "onnxray/model.h"

namespace onnxray {

class Registry;

/// Groups the values that some runtime may keep in one storage: a view and its input, what passes through a subgraph
/// or call, a container and its items, and all around an operator of which nothing is known.
class ONNXRAY_API Aliases {
 public:
  /// Each value starts alone. The registry and the model must outlive it.
  Aliases(const Registry& registry, const Model& model);
  ~Aliases();

  /// Joins what the node may share. The nodes in its regions are added on their own.
  void add(const Node& node);
  [[nodiscard]] bool may_share(const Value& a, const Value& b) const;
  /// Whether the value's group has no constant, no initializer, and no value of a graph around `graph`.
  [[nodiscard]] bool is_local_to(const Value& value, const Graph& graph) const;

  /// Notes that the value's storage is needed at this moment. A group keeps the latest of its members' moments.
  void need(const Value& value, size_t moment);
  [[nodiscard]] size_t last_needed(const Value& value) const;

 private:
  class Groups;
  std::unique_ptr<Groups> groups_;
  const Registry* registry_;
};

}  // namespace onnxray
