#include "rewrite/graph_check.h"

#include <fmt/core.h>

#include <unordered_set>

#include "graph/store.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray::detail {
namespace {

/// Throws Error unless `graph` has `value` under its name. `reader` is null for one of the graph's outputs.
/// Returns whether the value is computed in time.
bool is_ready(const Graph& graph, const Node* reader, const Value& value) {
  const auto fail = [&](const char* why) {
    throw Error(reader != nullptr ? reader->place() : "graph " + in_quotes(graph.name()),
                in_quotes(value.name()) + why);
  };
  if (fields(value).removed) fail(" was removed");
  if (&value.graph() != &graph && graph.find(value.name()) != &value) fail(" is hidden, or out of scope");
  if (value.producer() == nullptr) return true;
  for (const Graph* scope = &graph; scope != &value.graph(); scope = &reader->graph()) reader = scope->parent();
  return reader == nullptr || value.producer()->index() < reader->index();
}

}  // namespace

GraphCheck::GraphCheck(const Registry& registry, const Model& model) : registry_(registry) {
  std::unordered_set<const std::string*> seen;  // the nodes of one operator share its name
  rewrites::has_node(model, [&](const Node* node) {
    if (seen.insert(&node->op_type()).second && opset_fault(*node)) excused_.emplace(node->domain(), node->op_type());
    return false;
  });
}

std::optional<std::string> GraphCheck::opset_fault(const Node& node) const {
  const Model& model = node.graph().model();
  if (!model.opsets().contains(node.domain()))
    return "the model does not import its domain " + in_quotes(node.domain());
  const bool is_missing = registry_.find_operator(node.domain(), node.op_type(), node.opset()) == nullptr &&
                          registry_.has_shape_rule(node.domain(), node.op_type()) &&
                          model.find_function(node) == nullptr && !registry_.exclusion(node);
  return is_missing ? std::optional(fmt::format("opset {} does not have it", node.opset())) : std::nullopt;
}

void GraphCheck::operator()(Model& model) const {
  std::unordered_set<const std::string*> seen;
  std::set<const Graph*> unsorted;
  for (const Graph* graph : model.graphs()) {
    const auto check_reads = [&](const Node* reader, std::span<const Value* const> values) {
      for_each_present(values, [&](const Value& value) {
        if (!is_ready(*graph, reader, value)) unsorted.insert(&value.graph());
      });
    };
    for (const Node* node : graph->nodes()) {
      check_reads(node, node->inputs());
      const auto fault = seen.insert(&node->op_type()).second ? opset_fault(*node) : std::nullopt;
      if (fault && !excused_.contains({node->domain(), node->op_type()})) throw Error(node->place(), *fault);
    }
    check_reads(nullptr, graph->outputs());
  }
  for (const Graph* graph : unsorted) model.edit(*graph).sort();
}

}  // namespace onnxray::detail
