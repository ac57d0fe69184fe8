#pragma once

// For those who want Boost.Graph's algorithms. No other header includes this one, or needs Boost.

#include <boost/graph/compressed_sparse_row_graph.hpp>

#include "onnxray/graph.h"

namespace onnxray {

/// A bidirectional Boost graph. Vertex `i` is the node with index `i`. An edge leads from the producer of a value to a
/// node that reads it, itself or in a subgraph. `view[vertex]` is the node, and `view[edge]` the value.
using DependencyGraph = boost::compressed_sparse_row_graph<boost::bidirectionalS, const Node*, const Value*>;

/// Boost 1.74 lacks this for such a graph, yet asks for it in `lengauer_tarjan_dominator_tree`.
inline size_t degree(DependencyGraph::vertex_descriptor vertex, const DependencyGraph& view) {
  return in_degree(vertex, view) + out_degree(vertex, view);
}

/// The dependencies between the nodes of `graph`, as they are now.
inline DependencyGraph dependency_graph(const Graph& graph) {
  std::vector<std::pair<size_t, size_t>> edges;
  std::vector<const Value*> values;
  for (const Node* node : graph.nodes()) {
    const auto connect = [&](const Value* value) {
      if (value == nullptr || value->producer() == nullptr || &value->graph() != &graph) return;
      edges.emplace_back(value->producer()->index(), node->index());
      values.push_back(value);
    };
    for (const Value* value : node->inputs()) connect(value);
    for (const Value* value : node->captures()) connect(value);
  }
  DependencyGraph view(boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), values.begin(),
                       graph.nodes().size());
  for (const Node* node : graph.nodes()) view[node->index()] = node;
  return view;
}

}  // namespace onnxray
