#pragma once

// The one walk over a model: its main graph, the subgraphs of its nodes, and the bodies of its calls.

#include "onnxray/model.h"
#include "onnxray/operator.h"

namespace onnxray {

class Registry;

/// Visits the values that are not omitted.
template <class Visit> void for_each_present(std::span<const Value* const> values, const Visit& visit) {
  for (const Value* value : values) {
    if (value != nullptr) visit(*value);
  }
}

/// Visits what a node needs: its inputs, then what its subgraphs capture. A value may come more than once.
template <class Visit> void for_each_read(const Node& node, const Visit& visit) {
  for_each_present(node.inputs(), visit);
  if (node.has_subgraphs()) for_each_present(node.captures(), visit);
}

/// Visits each value that the graph itself defines, once.
template <class Visit> void for_each_defined(const Graph& graph, const Visit& visit) {
  for_each_present(graph.inputs(), visit);
  for (const Value* weight : graph.initializers()) {
    if (!weight->is_input()) visit(*weight);
  }
  for (const Node* node : graph.nodes()) for_each_present(node->outputs(), visit);
}

/// Whether the model's caller gives the value. `Value::is_input` also holds for a subgraph's and a body's.
ONNXRAY_API bool is_model_input(const Value& value);

/// The graphs that a node runs: its subgraphs or, for a call, the graph of `Model::body_of`.
ONNXRAY_API std::vector<const Graph*> regions_of(const Node& node);
/// The node that has `graph` as a region; null for the main graph.
ONNXRAY_API const Node* owner_of(const Graph& graph);
/// How many graphs are around it, through calls too.
ONNXRAY_API size_t depth_of(const Graph& graph);
/// The main graph and all regions at any depth, each before those inside it. Each call has a body of its own.
ONNXRAY_API std::vector<const Graph*> all_graphs(const Model& model);
/// Whether `test` passes for the node, or for one in its regions at any depth.
ONNXRAY_API bool any_node_within(const Node& node, const std::function<bool(const Node&)>& test);

/// What a call gives to each input of its body: its inputs, null where omitted, and then its captures.
ONNXRAY_API std::vector<const Value*> arguments_of(const Node& call);
/// How values cross between a node and its regions. Where the operator does not say, nothing is forwarded, and all
/// that goes in or comes back is a condition. No pointer in the result is null.
ONNXRAY_API Border border_of(const Registry& registry, const Node& node);

}  // namespace onnxray
