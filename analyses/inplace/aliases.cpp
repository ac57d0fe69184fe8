#include "inplace/aliases.h"

#include <unordered_map>

#include "common/constness.h"
#include "common/walk.h"
#include "onnxray/node_context.h"

namespace onnxray::analyses {
namespace {

int nesting_depth(const Graph& graph) {
  int depth = 0;
  for (const Node* around = graph.parent(); around != nullptr; around = around->graph().parent()) ++depth;
  return depth;
}

/// Whether it may put tensors into a container or take them out. The traits decide, as types may be unknown.
bool may_pass_whole_tensors(const Operator& definition) {
  return !definition.passed_inputs.empty() && !definition.typed_like && definition.may_overwrite.empty();
}

}  // namespace

Aliases::Aliases(const Registry& registry, const Model& model)
    : registry_(registry), model_(model), members_(model.value_capacity()) {
  const Constants constants = find_possible_constants(registry, model);
  for (const Graph* graph : model.graphs()) {
    const int depth = nesting_depth(*graph);
    for_each_defined(*graph, [&](const Value& value) {
      const bool is_kept = constants[value] || value.initializer() != nullptr;
      members_[value.id()] = {static_cast<uint32_t>(value.id()), is_kept ? outlives_runs : depth};
    });
  }
}

uint32_t Aliases::group(const Value& value) {
  auto at = static_cast<uint32_t>(value.id());
  while (members_[at].parent != at) {
    members_[at].parent = members_[members_[at].parent].parent;
    at = members_[at].parent;
  }
  return at;
}

bool Aliases::is_local_to(const Value& value, const Graph& graph) {
  return members_[group(value)].depth == nesting_depth(graph);
}

void Aliases::join(const Value& a, const Value& b) {
  const uint32_t kept = group(a);
  Member& absorbed = members_[group(b)];
  absorbed.parent = kept;
  members_[kept].depth = std::min(members_[kept].depth, absorbed.depth);
  need(a, absorbed.last_needed);
}

void Aliases::need(const Value& value, size_t moment) {
  size_t& last = members_[group(value)].last_needed;
  last = std::max(last, moment);
}

void Aliases::add(const Node& node, const Operator* definition) {
  if (definition == nullptr && model_.find_function(node) != nullptr) {
    join_through_call(node);
  } else if (definition != nullptr && definition->handovers) {
    for (const auto& [from, to] : definition->handovers(NodeContext(node, *definition))) {
      if (from != nullptr && to != nullptr) join(*from, *to);
    }
  } else if (definition == nullptr || has_subgraphs(node)) {
    join_all(node, Positions::all());
  } else if (definition->view) {
    // Also where the trait's test fails: whether Dropout copies may be decided only when it runs.
    if (node.input(0) != nullptr && node.output(0) != nullptr) join(*node.input(0), *node.output(0));
  } else if (may_pass_whole_tensors(*definition)) {
    join_all(node, definition->passed_inputs);
  }
}

void Aliases::join_all(const Node& node, Positions inputs) {
  const Value* first = nullptr;
  const auto include = [&](const Value& value) {
    if (first == nullptr) first = &value;
    join(*first, value);
  };
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.input(i) != nullptr && inputs.contains(i)) include(*node.input(i));
  }
  for_each_present(node.outputs(), include);
  if (!has_subgraphs(node)) return;
  for_each_present(node.captures(), include);
  for (const Graph* graph : node.subgraphs()) for_each_present(graph->outputs(), include);
}

void Aliases::join_through_call(const Node& call) {
  const Model body = model_.expand(call);
  Aliases inside(registry_, body);
  for (const Graph* graph : body.graphs()) {
    for (const Node* node : graph->nodes()) inside.add(*node, registry_.find_operator(*node));
  }

  std::unordered_map<uint32_t, const Value*> outer_by_group;
  const auto bind = [&](const Value& outer, const Value& inner) {
    join(*outer_by_group.try_emplace(inside.group(inner), &outer).first->second, outer);
    if (!inside.is_local_to(inner, body.graph())) members_[group(outer)].depth = outlives_runs;
  };
  for_each_binding(call, body.graph(), bind, bind);
}

}  // namespace onnxray::analyses
