// Most generation loops of ONNX Runtime fail unless all their subgraphs read the same outer values. Exports share
// weights so, and other rewrites may take the last reader of one out of a subgraph.

#include <map>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// The subgraph of `search` that holds `reader` at any depth, or null.
const Graph* subgraph_around(const Node& search, const Node& reader) {
  const Graph* graph = &reader.graph();
  while (graph->parent() != nullptr && graph->parent() != &search) graph = &graph->parent()->graph();
  return graph->parent() != nullptr ? graph : nullptr;
}

bool localize(Model& model, const Node& search, const Value& weight) {
  std::map<const Graph*, std::vector<Use>> readers;
  for (const Use& use : weight.uses()) {
    if (const Graph* graph = subgraph_around(search, *use.node)) readers[graph].push_back(use);
  }
  if (readers.empty() || readers.size() == search.subgraphs().size()) return false;
  for (const Graph* graph : search.subgraphs()) {
    if (!readers.contains(graph)) continue;
    const Value& own = model.edit(*graph).add_initializer(model.fresh_name(weight.name()), weight.initializer());
    for (const Use& use : readers[graph]) model.edit(*use.node).set_input(use.index, own);
  }
  if (!weight.is_used()) model.edit(weight.graph()).remove(weight);
  return true;
}

}  // namespace

void localize_weights(RewriteContext& context) {
  for (const Node* node : all_nodes(context.model())) {
    if (node->domain() != "com.microsoft" || !node->has_subgraphs()) continue;
    for (const Value* outer : node->captures()) {
      if (outer->is_fixed_initializer() && localize(context.model(), *node, *outer)) context.count_change();
    }
  }
}

}  // namespace onnxray::rewrites
