#include "onnxray/rounding.h"

#include <algorithm>

#include "onnxray/flow/dataflow.h"

namespace onnxray {
namespace {

/// Whether its numbers lie so close that the neighbour of a result is still that result up to rounding.
bool is_fine_grained(const Type& type) {
  if (type.inner) return is_fine_grained(*type.inner);
  return is_floating(type.element_type) && bit_width(type.element_type) >= 16;
}

/// The conditions of subgraphs, and the arguments of calls.
ValueMap<bool> discontinuities_at_borders(const Registry& registry, const Model& model) {
  ValueMap<bool> is_discontinuity(model);
  const auto mark = [&](const Value& value) { is_discontinuity[value] = true; };
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      if (model.find_function(*node) != nullptr) {
        for_each_read(*node, mark);
      } else if (node->has_subgraphs()) {
        for_each_present(border_of(registry, *node).conditions, mark);
      }
    }
  }
  return is_discontinuity;
}

}  // namespace

RoundingReach::RoundingReach(const Registry& registry, const Model& model,
                             const std::function<const Type&(const Value&)>& type_of, const Barrier& barrier)
    : value_count_(model.value_capacity()) {
  const auto transfer = [&](Flow<bool>& flow) {
    const Node& node = flow.node();
    if (&node.graph().model() != &model) return;
    const Operator* definition = flow.definition();
    const bool takes_all =
        definition == nullptr || flow.any_output() || std::ranges::any_of(node.outputs(), [&](const Value* output) {
          return output != nullptr && output->is_used() && !is_fine_grained(type_of(*output));
        });
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) == nullptr || flow.input(i) || (!takes_all && definition->continuous_inputs.contains(i)))
        continue;
      const bool is_ignored = definition != nullptr && (definition->shape_only_inputs.contains(i) ||
                                                        definition->rounding_ignored_inputs.contains(i));
      flow.set_input(i, !is_ignored && !(barrier && barrier(node, i)));
    }
  };
  const ValueMap<bool> is_discontinuity = discontinuities_at_borders(registry, model);
  reaches_discontinuity_ = Dataflow<bool>{.direction = Direction::Backward,
                                          .join = std::logical_or(),
                                          .seed = [&](const Value& value) { return is_discontinuity[value]; },
                                          .transfer = transfer}
                               .solve(registry, model);
}

}  // namespace onnxray
