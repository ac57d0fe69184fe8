#pragma once

#include <algorithm>

#include "onnxray/graph.h"

namespace onnxray::analyses {

inline bool has_subgraphs(const Node& node) {
  return std::any_of(node.attributes().begin(), node.attributes().end(), [](const Attribute& attribute) {
    return std::holds_alternative<Graph*>(attribute.value) ||
           std::holds_alternative<std::vector<Graph*>>(attribute.value);
  });
}

/// Visits the values that are not omitted.
template <class Visit> void for_each_present(std::span<const Value* const> values, const Visit& visit) {
  for (const Value* value : values) {
    if (value != nullptr) visit(*value);
  }
}

/// Visits what a node needs: its inputs, then what its subgraphs capture. A value may come more than once.
template <class Visit> void for_each_read(const Node& node, const Visit& visit) {
  for_each_present(node.inputs(), visit);
  if (has_subgraphs(node)) for_each_present(node.captures(), visit);
}

/// Visits each value that the graph itself defines, once.
template <class Visit> void for_each_defined(const Graph& graph, const Visit& visit) {
  for_each_present(graph.inputs(), visit);
  for (const Value* weight : graph.initializers()) {
    if (!weight->is_input()) visit(*weight);
  }
  for (const Node* node : graph.nodes()) for_each_present(node->outputs(), visit);
}

/// Visits each value around `call` with the one that stands for it in `body`, the graph of the call's expansion.
template <class VisitInput, class VisitOutput>
void for_each_binding(const Node& call, const Graph& body, const VisitInput& input, const VisitOutput& output) {
  const std::vector<const Value*> captures = call.captures();
  const size_t formal = body.inputs().size() - captures.size();
  for (size_t i = 0; i < body.inputs().size(); ++i) {
    if (const Value* outer = i < formal ? call.input(i) : captures[i - formal]) input(*outer, *body.inputs()[i]);
  }
  for (size_t i = 0; i < body.outputs().size(); ++i) {
    if (const Value* outer = call.output(i)) output(*outer, *body.outputs()[i]);
  }
}

}  // namespace onnxray::analyses
