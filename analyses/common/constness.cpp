#include "common/constness.h"

#include "common/walk.h"

namespace onnxray::analyses {
namespace {

bool is_deterministic_graph(const Registry& registry, const Graph& graph) {
  return std::all_of(graph.nodes().begin(), graph.nodes().end(),
                     [&](const Node* node) { return is_deterministic(registry, *node); });
}

bool is_surely_random(const Registry& registry, const Node& node) {
  const Operator* definition = registry.find_operator(node);
  if (definition != nullptr && !definition->view && !definition->is_deterministic(node)) return true;
  return has_subgraphs(node) && std::ranges::any_of(node.subgraphs(), [&](const Graph* graph) {
           return std::ranges::any_of(graph->nodes(),
                                      [&](const Node* inner) { return is_surely_random(registry, *inner); });
         });
}

/// The fixed initializers, and what the nodes that pass `test` compute from those.
Constants follow_constants(const Model& model, const std::function<bool(const Node&)>& test) {
  Constants found;
  found.values = ValueMap<bool>(model);
  found.nodes = NodeMap<bool>(model);
  for (const Graph* graph : model.graphs()) {
    for (const Value* weight : graph->initializers()) found.values[*weight] = weight->is_fixed_initializer();
    for (const Node* node : graph->nodes()) {
      bool reads_constants = true;
      for_each_read(*node, [&](const Value& value) { reads_constants = reads_constants && found[value]; });
      if (!reads_constants || !test(*node)) continue;
      found.nodes[*node] = true;
      for_each_present(node->outputs(), [&](const Value& value) { found.values[value] = true; });
    }
  }
  return found;
}

}  // namespace

bool is_deterministic(const Registry& registry, const Node& node) {
  const Operator* definition = registry.find_operator(node);
  if (definition == nullptr) {
    const Model& model = node.graph().model();
    return model.find_function(node) != nullptr && is_deterministic_graph(registry, model.expand(node).graph());
  }
  if (!definition->is_deterministic(node)) return false;
  if (!has_subgraphs(node)) return true;
  const std::vector<const Graph*> subgraphs = node.subgraphs();
  return std::all_of(subgraphs.begin(), subgraphs.end(),
                     [&](const Graph* graph) { return is_deterministic_graph(registry, *graph); });
}

Constants find_constants(const Registry& registry, const Model& model) {
  return follow_constants(model, [&](const Node& node) { return is_deterministic(registry, node); });
}

Constants find_possible_constants(const Registry& registry, const Model& model) {
  return follow_constants(model, [&](const Node& node) { return !is_surely_random(registry, node); });
}

}  // namespace onnxray::analyses
