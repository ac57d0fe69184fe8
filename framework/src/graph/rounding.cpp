#include "onnxray/rounding.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "onnxray/node_context.h"

namespace onnxray {
namespace {

/// Whether its numbers lie so close that the neighbour of a result is still that result up to rounding.
bool is_fine_grained(const Type& type) {
  if (type.inner) return is_fine_grained(*type.inner);
  return is_floating(type.element_type) && bit_width(type.element_type) >= 16;
}

/// Walks from the steps back to all that they depend on.
class Tracer {
 public:
  Tracer(const Registry& registry, const Model& model, const RoundingReach::Barrier& barrier)
      : registry_(registry), barrier_(barrier), reached_(model.value_capacity()) {}

  void find_steps(const Node& node, const std::function<const Type&(const Value&)>& type_of) {
    const Operator* definition = registry_.find_operator(node);
    if (!node.subgraphs().empty()) return find_steps_at_border(node, definition);
    const bool has_coarse_result = std::ranges::any_of(node.outputs(), [&](const Value* output) {
      return output != nullptr && output->is_used() && !is_fine_grained(type_of(*output));
    });
    for (size_t input = 0; input < node.inputs().size(); ++input) {
      if (definition == nullptr || has_coarse_result || !definition->continuous_inputs.contains(input))
        reach_input(node, definition, input);
    }
  }

  std::vector<bool> trace_back() && {
    while (!pending_.empty()) {
      const Value* value = pending_.back();
      pending_.pop_back();
      const auto [first, last] = handed_from_.equal_range(value);
      std::for_each(first, last, [&](const auto& handover) { reach(handover.second); });
      const Node* node = value->producer();
      if (node == nullptr || !node->subgraphs().empty() || !traced_.insert(node).second) continue;
      const Operator* definition = registry_.find_operator(*node);
      for (size_t input = 0; input < node->inputs().size(); ++input) reach_input(*node, definition, input);
    }
    return std::move(reached_);
  }

 private:
  /// What the operator does not just hand over, such as a condition, it may use in any way.
  void find_steps_at_border(const Node& node, const Operator* definition) {
    std::unordered_set<const Value*> handed_over;
    if (definition != nullptr && definition->handovers) {
      for (const auto& [from, to] : definition->handovers(NodeContext(node, *definition))) {
        handed_from_.emplace(to, from);
        handed_over.insert(from);
      }
    }
    const auto reach_unless_handed_over = [&](const Value* value) {
      if (!handed_over.contains(value)) reach(value);
    };
    std::ranges::for_each(node.inputs(), reach_unless_handed_over);
    for (const Graph* graph : node.subgraphs()) std::ranges::for_each(graph->outputs(), reach_unless_handed_over);
  }

  void reach_input(const Node& node, const Operator* definition, size_t input) {
    const Value* value = node.input(input);
    if (value == nullptr || reached_[value->id()]) return;
    const bool is_ignored = definition != nullptr && (definition->shape_only_inputs.contains(input) ||
                                                      definition->rounding_ignored_inputs.contains(input));
    if (!is_ignored && !(barrier_ && barrier_(node, input))) reach(value);
  }

  void reach(const Value* value) {
    if (value == nullptr || reached_[value->id()]) return;
    reached_[value->id()] = true;
    pending_.push_back(value);
  }

  const Registry& registry_;
  const RoundingReach::Barrier& barrier_;
  std::vector<bool> reached_;
  std::vector<const Value*> pending_;
  std::unordered_set<const Node*> traced_;
  std::unordered_multimap<const Value*, const Value*> handed_from_;
};

}  // namespace

RoundingReach::RoundingReach(const Registry& registry, const Model& model,
                             const std::function<const Type&(const Value&)>& type_of, const Barrier& barrier) {
  Tracer tracer(registry, model, barrier);
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) tracer.find_steps(*node, type_of);
  }
  reaches_step_ = std::move(tracer).trace_back();
}

}  // namespace onnxray
