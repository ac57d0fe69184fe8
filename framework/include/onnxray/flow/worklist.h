#pragma once

// The part of a dataflow analysis that does not depend on its states. Authors use dataflow.h.

#include <set>
#include <unordered_map>

#include "onnxray/model.h"

namespace onnxray {

class Registry;
struct Operator;

enum class Direction : uint8_t {
  Forward,   ///< from a node's inputs to its outputs
  Backward,  ///< from its outputs to its inputs
};

/// Hands out the nodes of all graphs and calls, and the edges across their borders: first all in order, and then those
/// that read a state which has changed since.
class ONNXRAY_API Worklist {
 public:
  /// A node without regions, or else an edge on which the join of all sources goes to each target.
  struct Item {
    const Node* node = nullptr;
    std::vector<const Value*> sources = {};
    std::vector<const Value*> targets = {};
  };

  Worklist(const Registry& registry, const Model& model, Direction direction, bool control_edges);

  /// Null once nothing is left to do.
  const Item* next();
  /// Says that the value's state has changed, and returns how often it has.
  size_t changed(const Value& value);

 private:
  void add_graph(const Registry& registry, const Graph& graph, bool control_edges);
  void add_border(const Registry& registry, const Node& node, bool control_edges);
  void revisit(size_t item);

  static constexpr size_t no_item = ~size_t{0};

  Direction direction_;
  std::vector<Item> items_;
  NodeMap<size_t> item_of_;
  std::unordered_multimap<const Value*, size_t> edges_from_;
  ValueMap<uint32_t> changes_;
  size_t handed_out_ = 0;  ///< in the first sweep
  size_t current_ = 0;
  std::set<size_t> again_;
};

}  // namespace onnxray
