// Removes what nothing uses.

#include <algorithm>
#include <unordered_set>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

void remove_unused_initializers(RewriteContext& context, const Graph& graph) {
  std::vector<const Value*> unused;
  for (const Value* weight : graph.initializers()) {
    if (weight->is_fixed_initializer() && !weight->is_used()) unused.push_back(weight);
  }
  for (const Value* weight : unused) {
    context.model().edit(graph).remove(*weight);
    context.count_change();
  }
}

void add_called_functions(const Model& model, const Graph& graph, std::unordered_set<const Function*>& called) {
  for (const Node* node : graph.nodes()) {
    for (const Graph* inner : node->subgraphs()) add_called_functions(model, *inner, called);
    const Function* function = model.find_function(*node);
    if (function == nullptr || !called.insert(function).second) continue;
    add_called_functions(model, function->body->graph(), called);
    for (const Attribute& attribute : function->attributes) {
      if (const auto* fallback = std::get_if<Graph*>(&attribute.value)) add_called_functions(model, **fallback, called);
    }
  }
}

void remove_unused_functions(RewriteContext& context) {
  Model& model = context.model();
  if (model.functions().empty()) return;
  std::unordered_set<const Function*> called;
  add_called_functions(model, model.graph(), called);
  if (called.size() == model.functions().size()) return;
  std::vector<Function> kept;
  for (const Function& function : model.functions()) {
    called.contains(&function) ? kept.push_back(function) : context.count_change();
  }
  model.set_functions(std::move(kept));
}

}  // namespace

void remove_dead(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    remove_if_dead(context.model(), &node);
    return node.is_removed();
  });
  for (const Graph* graph : context.model().graphs()) remove_unused_initializers(context, *graph);
  remove_unused_functions(context);
}

}  // namespace onnxray::rewrites
