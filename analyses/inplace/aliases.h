#pragma once

#include "onnxray/registry.h"

namespace onnxray::analyses {

/// Groups the values that some runtime may keep in one storage: a view and its input, what passes through a subgraph
/// or function, a container and its items, and all around an operator of which nothing is known.
class Aliases {
 public:
  /// Each value starts alone.
  Aliases(const Registry& registry, const Model& model);

  /// Joins what the node may share. `definition` is its operator's, or null.
  void add(const Node& node, const Operator* definition);

  /// Notes that the value's storage is needed at this moment. A group keeps the latest of its members' moments.
  void need(const Value& value, size_t moment);
  size_t last_needed(const Value& value) { return members_[group(value)].last_needed; }

  /// A number below `Model::value_capacity` that stands for the value's group.
  uint32_t group(const Value& value);
  /// Whether the group has no constant, no initializer, and no value of a graph around `graph`.
  bool is_local_to(const Value& value, const Graph& graph);

 private:
  struct Member {
    uint32_t parent;
    /// For a group: how deeply its outermost value is nested, or `outlives_runs`.
    int depth;
    size_t last_needed = 0;
  };
  static constexpr int outlives_runs = -1;

  void join(const Value& a, const Value& b);
  void join_all(const Node& node, Positions inputs);
  void join_through_call(const Node& call);

  const Registry& registry_;
  const Model& model_;
  std::vector<Member> members_;
};

}  // namespace onnxray::analyses
