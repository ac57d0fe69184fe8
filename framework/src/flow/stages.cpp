#include "onnxray/flow/stages.h"

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"

namespace onnxray {

bool is_deterministic(const Registry& registry, const Node& node) {
  return !any_node_within(node, [&](const Node& inner) {
    const Operator* definition = registry.find_operator(inner);
    return definition != nullptr ? !definition->is_deterministic(inner)
                                 : inner.graph().model().find_function(inner) == nullptr;
  });
}

Stages::Stages(const Registry& registry, const Model& model, const StageRules& rules)
    : values_(model, Stage::Data), nodes_(model, Stage::Data), is_proved_(model) {
  for (const Graph* graph : all_graphs(model)) {
    if (const Node* call = graph->parent() == nullptr && graph != &model.graph() ? owner_of(*graph) : nullptr) {
      for (const auto& [from, to] : border_of(registry, *call).forwarded) {
        if (&to->graph() == graph) values_[*to] = values_[*from];
      }
    }
    for (const Value* weight : graph->initializers()) {
      if (weight->is_fixed_initializer()) values_[*weight] = Stage::Constant;
    }
    for (const Node* node : graph->nodes()) add(registry, *node, rules);
  }
}

void Stages::add(const Registry& registry, const Node& node, const StageRules& rules) {
  const Operator* definition = rules.knows_shape ? registry.find_operator(node) : nullptr;
  Stage computed = Stage::Constant;
  for (size_t i = 0; computed != Stage::Data && i < node.inputs().size(); ++i) {
    if (node.input(i) == nullptr) continue;
    const Stage input = values_[*node.input(i)];
    const bool is_measured = input == Stage::Data && definition != nullptr &&
                             definition->shape_only_inputs.contains(i) && rules.knows_shape(node, i);
    computed = std::max(computed, is_measured ? Stage::Sized : input);
  }
  if (computed != Stage::Data && node.has_subgraphs()) {
    for (const Value* captured : node.captures()) computed = std::max(computed, values_[*captured]);
  }
  if (computed != Stage::Data && !(rules.is_pure ? rules.is_pure(node) : is_deterministic(registry, node)))
    computed = Stage::Data;

  Stage& latest = nodes_[node] = rules.proved ? Stage::Constant : computed;
  for_each_present(node.outputs(), [&](const Value& output) {
    const Stage proved = rules.proved ? rules.proved(output) : Stage::Data;
    values_[output] = std::min(proved, computed);
    is_proved_[output] = proved != Stage::Data && proved <= computed;
    latest = std::max(latest, values_[output]);
  });
  if (latest != Stage::Data || !rules.proved) return;
  for_each_present(node.outputs(), [&](const Value& output) {
    values_[output] = Stage::Data;
    is_proved_[output] = false;
  });
}

}  // namespace onnxray
