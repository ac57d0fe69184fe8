#include "memory/footprint.h"

#include <algorithm>
#include <utility>

#include "onnxray/flow/liveness.h"
#include "onnxray/flow/walk.h"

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
  OutsideCounter(const Registry& registry, const Model& model, const Shapes& shapes, const Liveness& liveness,
                 Measurer& measurer, MemoryPlan& plan)
      : views_(registry, model),
        until_(liveness.last_uses_of(views_)),
        main_(model.graph()),
        shapes_(shapes),
        measurer_(measurer),
        plan_(plan),
        owned_bytes_(model) {}

  int64_t count() {
    const int64_t passing = peak(main_, plan_.order);
    return add_bytes(kept_bytes_, passing);
  }

 private:
  int64_t peak(const Graph& graph, std::span<const Node* const> order) {
    for (const Node* node : order) for_each_present(node->outputs(), [&](const Value& value) { define(value); });
    if (&graph == &main_) keep_what_runs_share();

    std::vector<int64_t> freed(order.size() + 1);
    int64_t alive = 0;
    int64_t most = 0;
    for (size_t step = 0; step < order.size(); ++step) {
      for_each_present(order[step]->outputs(), [&](const Value& value) {
        alive = add_bytes(alive, owned_bytes_[value]);
        freed[std::min<size_t>(until_[value], order.size())] += owned_bytes_[value];
      });
      most = std::max(most, alive);
      if (order[step]->has_subgraphs()) most = std::max(most, add_bytes(alive, peak_inside(*order[step])));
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
      const Value& owner = views_.owner(value);
      if (is_same_in_each_run(owner)) kept_bytes_ = add_bytes(kept_bytes_, std::exchange(owned_bytes_[owner], 0));
    };
    for (const Node* node : plan_.order) {
      const auto varies = [&](const Value* output) { return output != nullptr && !is_same_in_each_run(*output); };
      if (std::ranges::any_of(node->outputs(), varies)) for_each_read(*node, keep);
    }
    for_each_present(main_.outputs(), keep);
  }

  void define(const Value& value) {
    const Node& node = *value.producer();
    const bool in_main = &value.graph() == &main_;
    if (in_main && (plan_[value].in_arena() || plan_[value].kind == Placement::Kind::Given)) return;
    if (node.inputs().empty() && !node.has_subgraphs() && stores_a_tensor(node)) return;  // counted as a weight
    if (views_.viewed(value) != nullptr) return;
    const Measure measure = measurer_.measure(value);
    owned_bytes_[value] = measure.bounded_bytes();
    if (measure.kind == Measure::Kind::Unknown) plan_.uncounted.push_back(&value);
  }

  static bool stores_a_tensor(const Node& node) {
    return std::any_of(node.attributes().begin(), node.attributes().end(),
                       [](const Attribute& attribute) { return std::holds_alternative<TensorPtr>(attribute.value); });
  }

  SharedStorage views_;
  ValueMap<uint32_t> until_;
  const Graph& main_;
  const Shapes& shapes_;
  Measurer& measurer_;
  MemoryPlan& plan_;
  int64_t kept_bytes_ = 0;
  ValueMap<int64_t> owned_bytes_;  ///< the bytes of each owner of storage that is counted
};

}  // namespace

void count_footprint(const Registry& registry, const Model& model, const Shapes& shapes, const Liveness& liveness,
                     Measurer& measurer, MemoryPlan& plan) {
  plan.weight_bytes = stored_bytes(model);
  for (const Function& function : model.functions()) {
    plan.weight_bytes = add_bytes(plan.weight_bytes, stored_bytes(*function.body));
  }
  for (const Value* input : model.graph().inputs()) {
    if (input->initializer()) continue;
    plan.input_bytes = add_bytes(plan.input_bytes, plan[*input].bytes);
    if (measurer.measure(*input).kind == Measure::Kind::Unknown) plan.uncounted.push_back(input);
  }
  plan.outside_bytes = OutsideCounter(registry, model, shapes, liveness, measurer, plan).count();
}

}  // namespace onnxray::analyses
