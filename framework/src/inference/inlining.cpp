#include "inference/inlining.h"

#include <algorithm>

#include "inference/inferrer.h"
#include "onnxray/flow/walk.h"

namespace onnxray::inference {
namespace {

/// What the readers of a node do to it. As the optimizer folds a Shape, it drops the nodes that led only there.
struct Readers {
  bool keep = false;                   ///< one of them stays
  bool measure = false;                ///< one is a Shape that is folded, or is dropped with one
  const Node* measure_for = nullptr;   ///< a choice whose condition all such Shapes lead to
  const Node* branch_of = nullptr;     ///< a choice that reads the node in a branch
  const Node* condition_of = nullptr;  ///< a choice whose condition the node leads to
};

bool is_fixed(const Inferrer& proved, const Value* value) { return value != nullptr && proved[*value].content; }

/// Whether it chooses between branches, by a condition that is the same in every run.
bool is_fixed_choice(const Inferrer& proved, const Node* node) {
  return node != nullptr && node->has_subgraphs() && node->subgraphs().front()->inputs().empty() &&
         is_fixed(proved, node->input(0));
}

/// Tells the producers of what `node` reads. Returns whether the node is at risk itself.
bool visit(const Inferrer& proved, const Node& node, NodeMap<Readers>& readers) {
  Readers own = readers[node];
  const bool is_choice = is_fixed_choice(proved, &node);
  bool has_shared_result = false;
  for_each_present(node.outputs(), [&](const Value& output) {
    own.keep = own.keep || output.is_output();
    has_shared_result = has_shared_result || output.uses().size() > 1;
  });
  if (is_choice && has_shared_result && is_fixed_choice(proved, node.graph().parent())) return true;
  const bool is_dropped = own.measure && !own.keep;
  // A Shape on the way to the condition is folded while the choice still holds on to the node.
  if (is_dropped && own.branch_of != nullptr && own.branch_of != own.measure_for) return true;

  const bool measures = proved.reads_only_shape(node) && is_fixed(proved, node.output(0));
  for_each_read(node, [&](const Value& value) {
    if (value.producer() == nullptr || &value.graph() != &node.graph()) return;
    Readers& earlier = readers[*value.producer()];
    if (is_choice && &value != node.input(0)) {
      earlier.branch_of = &node;
      return;
    }
    if (is_choice || own.condition_of != nullptr) earlier.condition_of = is_choice ? &node : own.condition_of;
    if (measures || (is_dropped && own.branch_of == nullptr)) {
      const Node* goal = measures ? own.condition_of : own.measure_for;
      earlier.measure_for = !earlier.measure || earlier.measure_for == goal ? goal : nullptr;
      earlier.measure = true;
    } else {
      earlier.keep = true;
    }
  });
  return false;
}

}  // namespace

bool trips_inlining(const Inferrer& proved) {
  NodeMap<Readers> readers(proved.model());
  for (const Graph* graph : proved.model().graphs()) {
    const auto is_at_risk = [&](const Node* node) { return visit(proved, *node, readers); };
    if (std::any_of(graph->nodes().rbegin(), graph->nodes().rend(), is_at_risk)) return true;
  }
  return false;
}

}  // namespace onnxray::inference
