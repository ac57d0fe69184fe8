#include "memory/footprint.h"

#include <utility>

#include "common/walk.h"

namespace onnxray::analyses {
namespace {

int64_t stored_bytes(const TensorPtr& tensor) {
  if (!tensor) return 0;
  const Dim bytes = Type::tensor(tensor->element_type(), Shape{tensor->size()}).byte_size();
  return bytes.is_integer() ? bytes.integer() : 0;
}

int64_t stored_bytes(const Model& model) {
  int64_t sum = 0;
  const auto count = [&](const TensorPtr& tensor) { sum = add_bytes(sum, stored_bytes(tensor)); };
  for (const Graph* graph : model.graphs()) {
    for (const Value* weight : graph->initializers()) count(weight->initializer());
    for (const Node* node : graph->nodes()) {
      for (const Attribute& attribute : node->attributes()) {
        if (const auto* one = std::get_if<TensorPtr>(&attribute.value)) count(*one);
        if (const auto* several = std::get_if<std::vector<TensorPtr>>(&attribute.value)) {
          std::for_each(several->begin(), several->end(), count);
        }
      }
    }
  }
  return sum;
}

/// Counts what nodes allocate outside the arena. Each tensor is freed after its last use, unless the next run needs it.
class OutsideCounter {
 public:
  OutsideCounter(const Registry& registry, const Model& model, const Shapes& shapes, Measurer& measurer,
                 MemoryPlan& plan)
      : registry_(registry),
        main_(model.graph()),
        shapes_(shapes),
        measurer_(measurer),
        plan_(plan),
        owner_(model),
        held_(model) {}

  int64_t count() {
    const int64_t passing = peak(main_, plan_.order);
    return add_bytes(kept_bytes_, passing);
  }

 private:
  struct Held {
    int64_t bytes = 0;
    size_t until = 0;
  };

  int64_t peak(const Graph& graph, std::span<const Node* const> order) {
    const auto hold = [&](const Value& value, size_t step) {
      if (owner_[value] != nullptr && &value.graph() == &graph) held_[*owner_[value]].until = step;
    };
    for (size_t step = 0; step < order.size(); ++step) {
      for_each_read(*order[step], [&](const Value& value) { hold(value, step); });
      for_each_present(order[step]->outputs(), [&](const Value& value) { define(value, step); });
    }
    for (const Value* output : graph.outputs()) hold(*output, order.size());
    if (&graph == &main_) keep_what_runs_share();

    std::vector<int64_t> freed(order.size() + 1);
    int64_t alive = 0;
    int64_t most = 0;
    for (size_t step = 0; step < order.size(); ++step) {
      for_each_present(order[step]->outputs(), [&](const Value& value) {
        alive = add_bytes(alive, held_[value].bytes);
        freed[held_[value].until] += held_[value].bytes;
      });
      most = std::max(most, alive);
      if (has_subgraphs(*order[step])) most = std::max(most, add_bytes(alive, peak_inside(*order[step])));
      alive -= freed[step];
    }
    return most;
  }

  int64_t peak_inside(const Node& node) {
    int64_t most = 0;
    for (const Graph* graph : node.subgraphs()) {
      if (!shapes_.inference().may_run(*graph)) continue;
      int64_t bytes = peak(*graph, graph->nodes());
      // A body holds what the last iteration gave, and all results are collected before they are stacked.
      if (!graph->inputs().empty()) {
        for_each_present(node.outputs(), [&](const Value& output) {
          bytes = add_bytes(bytes, measurer_.measure(output).bounded_bytes());
        });
      }
      most = std::max(most, bytes);
    }
    return most;
  }

  [[nodiscard]] bool is_same_in_each_run(const Value& value) const {
    return plan_[value].kind == Placement::Kind::Constant || plan_[value].kind == Placement::Kind::FromSizes;
  }

  /// A session works out once what does not depend on data, and keeps what the other nodes read of it.
  void keep_what_runs_share() {
    const auto keep = [&](const Value& value) {
      if (owner_[value] != nullptr && is_same_in_each_run(*owner_[value]))
        kept_bytes_ = add_bytes(kept_bytes_, std::exchange(held_[*owner_[value]].bytes, 0));
    };
    for (const Node* node : plan_.order) {
      const auto varies = [&](const Value* output) { return output != nullptr && !is_same_in_each_run(*output); };
      if (std::ranges::any_of(node->outputs(), varies)) for_each_read(*node, keep);
    }
    for_each_present(main_.outputs(), keep);
  }

  void define(const Value& value, size_t step) {
    const Node& node = *value.producer();
    const bool in_main = &value.graph() == &main_;
    if (in_main && (plan_[value].in_arena() || plan_[value].kind == Placement::Kind::Given)) return;
    if (node.inputs().empty() && !has_subgraphs(node) && stores_a_tensor(node)) return;  // counted as a weight
    const Operator* definition = registry_.find_operator(node);
    if (value.output_index() == 0 && node.input(0) != nullptr && definition != nullptr && definition->is_view(node)) {
      if (&node.input(0)->graph() == &value.graph()) owner_[value] = owner_[*node.input(0)];
      return;
    }
    owner_[value] = &value;
    const Measure measure = measurer_.measure(value);
    held_[value] = {measure.bounded_bytes(), step};
    if (measure.kind == Measure::Kind::Unknown) plan_.uncounted.push_back(&value);
  }

  static bool stores_a_tensor(const Node& node) {
    return std::any_of(node.attributes().begin(), node.attributes().end(),
                       [](const Attribute& attribute) { return std::holds_alternative<TensorPtr>(attribute.value); });
  }

  const Registry& registry_;
  const Graph& main_;
  const Shapes& shapes_;
  Measurer& measurer_;
  MemoryPlan& plan_;
  int64_t kept_bytes_ = 0;
  ValueMap<const Value*> owner_;  ///< the value whose storage this one has, if that is counted
  ValueMap<Held> held_;
};

}  // namespace

void count_footprint(const Registry& registry, const Model& model, const Shapes& shapes, Measurer& measurer,
                     MemoryPlan& plan) {
  plan.weight_bytes = stored_bytes(model);
  for (const Function& function : model.functions()) {
    plan.weight_bytes = add_bytes(plan.weight_bytes, stored_bytes(*function.body));
  }
  for (const Value* input : model.graph().inputs()) {
    if (input->initializer()) continue;
    plan.input_bytes = add_bytes(plan.input_bytes, plan[*input].bytes);
    if (measurer.measure(*input).kind == Measure::Kind::Unknown) plan.uncounted.push_back(input);
  }
  plan.outside_bytes = OutsideCounter(registry, model, shapes, measurer, plan).count();
}

}  // namespace onnxray::analyses
