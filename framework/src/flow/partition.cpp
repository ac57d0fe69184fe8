#include "onnxray/flow/partition.h"

#include <boost/graph/filtered_graph.hpp>
#include <boost/graph/incremental_components.hpp>
#include <boost/range/iterator_range_core.hpp>

#include "onnxray/boost_graph.h"

namespace onnxray {

// A node's level is how often a path to it can step from a member to another node. A path that leaves a part ends on a
// higher level, so the parts are the components of each level.
std::vector<std::vector<const Node*>> partition(const Graph& graph, const std::function<bool(const Node&)>& is_member) {
  using Edge = DependencyGraph::edge_descriptor;
  const DependencyGraph view = dependency_graph(graph);
  const size_t count = graph.nodes().size();
  std::vector<bool> members(count);
  std::vector<size_t> levels(count);
  for (size_t node = 0; node < count; ++node) {
    members[node] = is_member(*view[node]);
    for (const Edge edge : boost::make_iterator_range(in_edges(node, view))) {
      const size_t earlier = source(edge, view);
      levels[node] = std::max(levels[node], levels[earlier] + (members[earlier] && !members[node] ? 1 : 0));
    }
  }
  const std::function<bool(Edge)> joins = [&](Edge edge) {
    const size_t from = source(edge, view);
    const size_t to = target(edge, view);
    return members[from] && members[to] && levels[from] == levels[to];
  };
  const auto joining = boost::make_filtered_graph(view, joins);
  boost::disjoint_sets_with_storage<> components(count);
  boost::incremental_components(joining, components);

  std::vector<std::vector<const Node*>> parts(count);
  for (size_t node = 0; node < count; ++node) {
    if (members[node]) parts[components.find_set(node)].push_back(view[node]);
  }
  std::erase_if(parts, [](const auto& part) { return part.empty(); });
  return parts;
}

}  // namespace onnxray
