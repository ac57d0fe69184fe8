// A value needs one Cast if its writer and readers are not all of one type. So the fewest Casts are a minimum cut,
// between the nodes that must be float32 and those that must be float16.

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>

#include "float16/steps.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::float16 {
namespace {

class Network {
 public:
  static constexpr size_t wide = 0;
  static constexpr size_t narrow = 1;

  size_t add_vertex() { return boost::add_vertex(graph_); }

  /// It costs 1 to part these vertices.
  void tie(const std::vector<size_t>& vertices) {
    const size_t entry = add_vertex();
    const size_t exit = add_vertex();
    connect(entry, exit, 1);
    for (const size_t vertex : vertices) {
      connect(vertex, entry, uncuttable);
      connect(exit, vertex, uncuttable);
    }
  }

  /// For each vertex, whether it is on the wide side of the minimum cut in which that side is smallest.
  std::vector<bool> cut() {
    std::vector<boost::default_color_type> colors(boost::num_vertices(graph_));
    boost::boykov_kolmogorov_max_flow(graph_, get(&Arc::capacity, graph_), get(&Arc::residual, graph_),
                                      get(&Arc::reverse, graph_), colors.data(), get(boost::vertex_index, graph_), wide,
                                      narrow);
    std::vector<bool> is_wide;
    is_wide.reserve(colors.size());
    for (const auto color : colors) is_wide.push_back(color == boost::black_color);
    return is_wide;
  }

 private:
  static constexpr int64_t uncuttable = int64_t{1} << 32;
  struct Arc {
    int64_t capacity = 0;
    int64_t residual = 0;
    boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor reverse;
  };

  void connect(size_t from, size_t to, int64_t capacity) {
    const auto forward = boost::add_edge(from, to, graph_).first;
    const auto backward = boost::add_edge(to, from, graph_).first;
    graph_[forward] = {capacity, 0, backward};
    graph_[backward] = {0, 0, forward};
  }

  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc> graph_{2};
};

}  // namespace

NodeMap<bool> choose_nodes(const RewriteContext& context, const Safety& safety) {
  const Model& model = context.model();
  Network network;
  NodeMap<size_t> vertex(model, Network::wide);
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      const std::optional<Operands>& operands = safety.nodes[*node];
      if (!operands) continue;
      const bool gains =
          context.registry().find_trait<Support>(*node)->kind == Use::Kind::Layer ||
          std::ranges::any_of(operands->inputs, [&](size_t i) { return is_weight(context, *node->input(i)); });
      vertex[*node] = gains ? Network::narrow : network.add_vertex();
    }
  }
  for (const Graph* graph : model.graphs()) {
    for_each_defined(*graph, [&](const Value& value) {
      // A constant is stored in each type that is needed.
      if (!safety.values[value] || rewrites::stored_constant(context, &value)) return;
      const Node* writer = value.producer();
      const bool may_change =
          writer != nullptr && safety.nodes[*writer] && std::ranges::count(safety.nodes[*writer]->outputs, &value) != 0;
      std::vector<size_t> ends{may_change ? vertex[*writer] : Network::wide};
      if (value.is_output()) ends.push_back(Network::wide);
      for (const auto& [reader, index] : value.uses()) {
        if (takes_either(context.registry(), *reader, index)) continue;
        const std::optional<Operands>& operands = safety.nodes[*reader];
        ends.push_back(operands && std::ranges::count(operands->inputs, index) != 0 ? vertex[*reader] : Network::wide);
      }
      network.tie(ends);
    });
  }
  const std::vector<bool> is_wide = network.cut();
  NodeMap<bool> chosen(model);
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) chosen[*node] = safety.nodes[*node] && !is_wide[vertex[*node]];
  }
  return chosen;
}

}  // namespace onnxray::float16
