#include "common/last_uses.h"

#include "common/walk.h"

namespace onnxray::analyses {

LastUses::LastUses(const Model& model) : last_(model) {
  releases_.release_after = ValueLists(model);
  releases_.not_used_after = ValueLists(model);
}

void LastUses::add(const Graph& graph, std::span<const Node* const> order) {
  const auto for_each_own = [&](const auto& visit) {
    for (const Node* node : order) {
      const auto visit_own = [&](const Value& value) {
        if (&value.graph() == &graph) visit(*node, value);
      };
      for_each_read(*node, visit_own);
      for_each_present(node->outputs(), visit_own);
    }
  };
  for_each_own([&](const Node& node, const Value& value) { last_[value] = &node; });
  for (const Value* output : graph.outputs()) last_[*output] = nullptr;
  for_each_own([&](const Node& node, const Value& value) {
    if (last_[value] != &node) return;
    last_[value] = nullptr;  // a value that the node reads twice is listed once
    (value.producer() != nullptr ? releases_.release_after : releases_.not_used_after).add(node, value);
  });
}

}  // namespace onnxray::analyses
