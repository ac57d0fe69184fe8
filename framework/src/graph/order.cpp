// The order of a graph's nodes.

#include <fmt/core.h>

#include <algorithm>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/reverse_graph.hpp>

#include "graph/store.h"
#include "onnxray/boost_graph.h"

namespace onnxray {
namespace {

/// `cycle` has each node in front of the one that it reads from.
Error cycle_error(const Graph& graph, std::span<const size_t> cycle) {
  constexpr size_t most_shown = 8;
  const auto place = [&](size_t step) { return graph.nodes()[cycle[step % cycle.size()]]->place(); };
  if (cycle.size() == 1) return {place(0), "the graph has a cycle: this node reads its own output"};
  Diagnostic report{place(0), fmt::format("the graph has a cycle of {} nodes", cycle.size())};
  for (size_t step = 0; step < std::min(cycle.size(), most_shown); ++step) {
    report.notes.push_back(fmt::format("{} reads from {}", place(step), place(step + 1)));
  }
  if (cycle.size() > most_shown) report.notes.push_back(fmt::format("and {} more", cycle.size() - most_shown));
  return Error(std::move(report));
}

/// Walks from readers to producers. A node is finished after all that it reads, and as early as that allows, so an
/// order that is valid stays as it is.
class OrderingVisitor : public boost::default_dfs_visitor {
 public:
  OrderingVisitor(const Graph& graph, std::vector<size_t>& path, std::vector<const Node*>& order)
      : graph_(&graph), path_(&path), order_(&order) {}

  template <class View> void discover_vertex(size_t vertex, const View& /*view*/) { path_->push_back(vertex); }
  template <class View> void finish_vertex(size_t vertex, const View& /*view*/) {
    path_->pop_back();
    order_->push_back(graph_->nodes()[vertex]);
  }
  template <class Edge, class View> void back_edge(Edge edge, const View& view) {
    throw cycle_error(*graph_, {std::ranges::find(*path_, target(edge, view)), path_->end()});
  }

 private:
  const Graph* graph_;
  std::vector<size_t>* path_;
  std::vector<const Node*>* order_;
};

void relink(detail::GraphFields& graph, const std::vector<const Node*>& order) {
  graph.first = nullptr;
  graph.last = nullptr;
  graph.nodes.clear();
  for (const Node* node : order) detail::link_node(*graph.store->nodes[node->id()], nullptr);
}

}  // namespace

void Graph::sort() {
  const DependencyGraph view = dependency_graph(*this);
  std::vector<size_t> path;
  std::vector<const Node*> order;
  std::vector<boost::default_color_type> colors(nodes().size());
  boost::depth_first_search(boost::make_reverse_graph(view), OrderingVisitor(*this, path, order), colors.data());
  relink(fields_, order);
}

void Graph::reorder(std::span<const Node* const> order) {
  if (order.size() != nodes().size()) {
    throw Error(fmt::format("the order has {} nodes, but the graph has {}", order.size(), nodes().size()));
  }
  std::vector<bool> done(order.size());
  for (const Node* node : order) {
    if (node == nullptr || &node->graph() != this || node->is_removed() || done[node->index()]) {
      throw Error("an order must have each node of its graph once");
    }
    const auto require_computed = [&](const Value* value) {
      if (value != nullptr && value->producer() != nullptr && &value->graph() == this &&
          !done[value->producer()->index()]) {
        throw Error(node->place(), fmt::format("it would run before {} is computed", in_quotes(value->name())));
      }
    };
    std::ranges::for_each(node->inputs(), require_computed);
    std::ranges::for_each(node->captures(), require_computed);
    done[node->index()] = true;
  }
  relink(fields_, {order.begin(), order.end()});
}

}  // namespace onnxray
