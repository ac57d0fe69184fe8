#include "onnxray/flow/walk.h"

#include <algorithm>

#include "onnxray/node_context.h"
#include "onnxray/registry.h"

namespace onnxray {
namespace {

bool is_call(const Node& node) { return node.graph().model().find_function(node) != nullptr; }

Border border_of_call(const Node& call) {
  const Graph& body = call.graph().model().body_of(call).graph();
  const std::vector<const Value*> arguments = arguments_of(call);
  Border border;
  for (size_t i = 0; i < arguments.size(); ++i) border.forwarded.push_back({arguments[i], body.inputs()[i]});
  for (size_t i = 0; i < body.outputs().size(); ++i) border.forwarded.push_back({body.outputs()[i], call.output(i)});
  return border;
}

Border unknown_border(const Node& node) {
  Border border{.conditions = {node.inputs().begin(), node.inputs().end()}};
  for (const Graph* graph : node.subgraphs()) std::ranges::copy(graph->outputs(), back_inserter(border.conditions));
  return border;
}

}  // namespace

bool is_model_input(const Value& value) {
  return value.is_input() && owner_of(value.graph()) == nullptr && !value.is_fixed_initializer();
}

std::vector<const Graph*> regions_of(const Node& node) {
  if (is_call(node)) return {&node.graph().model().body_of(node).graph()};
  return node.subgraphs();
}

const Node* owner_of(const Graph& graph) { return graph.parent() != nullptr ? graph.parent() : graph.model().caller(); }

size_t depth_of(const Graph& graph) {
  const Node* owner = owner_of(graph);
  return owner != nullptr ? depth_of(owner->graph()) + 1 : 0;
}

std::vector<const Graph*> all_graphs(const Model& model) {
  if (model.functions().empty()) return model.graphs();
  std::vector<const Graph*> graphs = {&model.graph()};
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const Node* node : graphs[next]->nodes()) std::ranges::copy(regions_of(*node), back_inserter(graphs));
  }
  return graphs;
}

bool any_node_within(const Node& node, const std::function<bool(const Node&)>& test) {
  return test(node) || std::ranges::any_of(regions_of(node), [&](const Graph* graph) {
           return std::ranges::any_of(graph->nodes(), [&](const Node* inner) { return any_node_within(*inner, test); });
         });
}

std::vector<const Value*> arguments_of(const Node& call) {
  const Function* function = call.graph().model().find_function(call);
  if (function == nullptr) throw Error(call.place(), "the model defines no such function");
  std::vector<const Value*> arguments(call.inputs().begin(), call.inputs().end());
  arguments.resize(function->body->graph().inputs().size());
  std::ranges::copy(call.captures(), back_inserter(arguments));
  return arguments;
}

Border border_of(const Registry& registry, const Node& node) {
  const Operator* definition = registry.find_operator(node);
  Border border = definition != nullptr && definition->border ? definition->border(NodeContext(node, *definition))
                  : is_call(node)                             ? border_of_call(node)
                                                              : unknown_border(node);
  std::erase_if(border.forwarded, [](const Forwarding& edge) { return edge.from == nullptr || edge.to == nullptr; });
  std::erase(border.conditions, nullptr);
  std::erase(border.counted, nullptr);
  return border;
}

}  // namespace onnxray
