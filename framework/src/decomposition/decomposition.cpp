#include "onnxray/rewrite/decomposition.h"

#include <algorithm>
#include <set>

#include "onnxray/flow/stages.h"
#include "onnxray/stop.h"
#include "rewrite/rewriter.h"

namespace onnxray::rewrites {
namespace {

/// Nodes by their ids, which a clone of the model shares.
using NodeIds = std::set<size_t>;

std::vector<const Node*> nodes_without_kernel(const Registry& registry, const Model& model,
                                              const ShapeInference& shapes, const HasKernel& has_kernel) {
  const Stages stages(registry, model, {.knows_shape = [](const Node&, size_t) { return true; }});
  std::vector<const Node*> nodes = all_nodes(model);
  std::erase_if(nodes, [&](const Node* node) {
    return stages[*node] != Stage::Data || !shapes.may_run(node->graph()) || has_kernel(*node, shapes);
  });
  return nodes;
}

struct Outcome {
  NodeIds decomposed;
  /// Those of them that were left with a part that has no kernel.
  NodeIds failed;
};

Outcome decompose_all_but(const NodeIds& kept, Draft draft, const HasKernel& has_kernel) {
  // These two end rules that lead back to their own operator.
  constexpr int most_sweeps = 16;
  const size_t most_nodes = draft.model.node_capacity() + ModelLimits().expanded_nodes;
  Outcome outcome;
  for (int sweep = 0, has_changed = 1; std::exchange(has_changed, 0) != 0; ++sweep) {
    draft.begin_sweep();
    for (const Node* node : nodes_without_kernel(draft.registry, draft.model, draft.shapes(), has_kernel)) {
      check_stop();
      const Node& origin = draft.origin(*node);
      if (kept.contains(origin.id()) || outcome.failed.contains(origin.id()) || node->is_removed()) continue;
      const NodeEditor::Rule* rule = find_decomposition(draft.registry, *node);
      const bool may_go_on = sweep < most_sweeps && draft.model.node_capacity() < most_nodes;
      if (rule != nullptr && may_go_on && !NodeEditor(draft, *node, draft.opset()).attempt(*rule)) {
        outcome.decomposed.insert(origin.id());
        has_changed = 1;
      } else if (&origin != node) {
        outcome.failed.insert(origin.id());
      }
    }
  }
  return outcome;
}

}  // namespace

const NodeEditor::Rule* find_decomposition(const Registry& registry, const Node& node) {
  const bool* is_opaque = registry.find_trait<Opaque>(node);
  return is_opaque != nullptr && *is_opaque ? nullptr : registry.find_trait<Decomposition>(node);
}

void decompose(RewriteContext& context, const HasKernel& has_kernel, std::optional<Discontinuities> guarded) {
  const Registry& registry = context.registry();
  const auto has_rule = [&](const Node* node) { return find_decomposition(registry, *node) != nullptr; };
  Model& model = context.model();
  if (refers_to_its_graph(model) || std::ranges::none_of(all_nodes(model), has_rule)) return;
  Draft first(context, model, guarded);
  const ShapeInference* shapes = detail::Rewriter::current_shapes(context);
  if (shapes == nullptr) {
    first.begin_sweep();
    shapes = &first.shapes();
  }
  if (std::ranges::none_of(nodes_without_kernel(registry, model, *shapes, has_kernel), has_rule)) return;

  // No edit can be taken back, so copies of the model show which nodes have to stay.
  NodeIds kept;
  while (true) {
    Model copy = model.clone();
    Outcome trial = decompose_all_but(kept, Draft(first, copy), has_kernel);
    if (trial.failed.size() == trial.decomposed.size()) return;
    if (trial.failed.empty()) break;
    kept.merge(trial.failed);
  }
  for (size_t count = decompose_all_but(kept, std::move(first), has_kernel).decomposed.size(); count > 0; --count)
    context.count_change();
  context.refresh_shapes();
}

}  // namespace onnxray::rewrites
