#pragma once

#include "onnxray/flow/storage.h"

namespace onnxray {

/// A list of values for each node of a model, all in one allocation.
class ValueLists {
 public:
  ValueLists() = default;
  explicit ValueLists(const Model& model) : ranges_(model) {}

  std::span<const Value* const> operator[](const Node& node) const {
    return {values_.data() + ranges_[node].first, ranges_[node].second};
  }
  /// Appends to the list of `node`. One node's list must be complete before another's is begun.
  void add(const Node& node, const Value& value) {
    if (ranges_[node].second++ == 0) ranges_[node].first = static_cast<uint32_t>(values_.size());
    values_.push_back(&value);
  }

 private:
  NodeMap<std::pair<uint32_t, uint32_t>> ranges_;
  std::vector<const Value*> values_;
};

/// Where each value is needed for the last time. A moment is a position in the order of the value's own graph, so what
/// a subgraph captures is needed by the node that has the subgraph.
class ONNXRAY_API Liveness {
 public:
  /// The last use of what its graph returns.
  static constexpr uint32_t returned = ~uint32_t{0};

  /// The nodes of a graph that run, in the order in which they do.
  using OrderOf = std::function<std::span<const Node* const>(const Graph&)>;

  /// Of all graphs and calls; by default each runs in the order of `Graph::nodes`. The model must outlive it.
  explicit Liveness(const Model& model, const OrderOf& order_of = {});

  /// For a value that nothing reads, the position of its producer, or 0 if it has none.
  [[nodiscard]] uint32_t last_use(const Value& value) const { return last_use_[value]; }
  /// The values whose last use is this node, each once: its inputs, then its captures, then its unread outputs.
  [[nodiscard]] std::span<const Value* const> dead_after(const Node& node) const { return dead_after_[node]; }
  /// For each owner of storage: the last use of it, or of a view of it in its own graph.
  [[nodiscard]] ValueMap<uint32_t> last_uses_of(const SharedStorage& storage) const;

 private:
  void add(const Graph& graph, std::span<const Node* const> order, ValueMap<bool>& is_listed);

  std::vector<const Graph*> graphs_;
  ValueMap<uint32_t> last_use_;
  ValueLists dead_after_;
};

}  // namespace onnxray
