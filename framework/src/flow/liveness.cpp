#include "onnxray/flow/liveness.h"

#include <algorithm>
#include <utility>

#include "onnxray/flow/walk.h"

namespace onnxray {

Liveness::Liveness(const Model& model, const OrderOf& order_of)
    : graphs_(all_graphs(model)), last_use_(model), dead_after_(model) {
  ValueMap<bool> is_listed(model);
  for (const Graph* graph : graphs_) add(*graph, order_of ? order_of(*graph) : graph->nodes(), is_listed);
}

void Liveness::add(const Graph& graph, std::span<const Node* const> order, ValueMap<bool>& is_listed) {
  const auto for_each_own = [&](const auto& visit) {
    for (uint32_t moment = 0; moment < order.size(); ++moment) {
      const auto visit_own = [&](const Value& value) {
        if (&value.graph() == &graph) visit(moment, value);
      };
      for_each_read(*order[moment], visit_own);
      for_each_present(order[moment]->outputs(), visit_own);
    }
  };
  for_each_own([&](uint32_t moment, const Value& value) { last_use_[value] = moment; });
  for (const Value* output : graph.outputs()) {
    if (&output->graph() == &graph) last_use_[*output] = returned;
  }
  for_each_own([&](uint32_t moment, const Value& value) {
    if (last_use_[value] == moment && !std::exchange(is_listed[value], true)) dead_after_.add(*order[moment], value);
  });
}

ValueMap<uint32_t> Liveness::last_uses_of(const SharedStorage& storage) const {
  ValueMap<uint32_t> ends(graphs_.front()->model());
  for (const Graph* graph : graphs_) {
    for_each_defined(*graph, [&](const Value& value) {
      const Value& owner = storage.owner(value);
      if (&owner.graph() == graph) ends[owner] = std::max(ends[owner], last_use(value));
    });
  }
  return ends;
}

}  // namespace onnxray
