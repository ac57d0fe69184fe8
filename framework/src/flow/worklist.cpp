#include "onnxray/flow/worklist.h"

#include <algorithm>
#include <unordered_set>

#include "onnxray/flow/walk.h"
#include "onnxray/stop.h"

namespace onnxray {

Worklist::Worklist(const Registry& registry, const Model& model, Direction direction, bool control_edges)
    : direction_(direction), item_of_(model, no_item), changes_(model) {
  items_.reserve(model.node_capacity());
  add_graph(registry, model.graph(), control_edges);
  if (direction == Direction::Backward) std::ranges::reverse(items_);
  for (size_t index = 0; index < items_.size(); ++index) {
    Item& item = items_[index];
    if (direction == Direction::Backward) std::swap(item.sources, item.targets);
    if (item.node != nullptr) item_of_[*item.node] = index;
    for (const Value* source : item.sources) edges_from_.emplace(source, index);
  }
}

void Worklist::add_graph(const Registry& registry, const Graph& graph, bool control_edges) {
  for (const Node* node : graph.nodes()) {
    if (node->has_subgraphs() || graph.model().find_function(*node) != nullptr) {
      add_border(registry, *node, control_edges);
    } else {
      items_.push_back({node});
    }
  }
}

// What is not forwarded, such as a loop's counter or all that an unknown operator gives, is made from the conditions.
void Worklist::add_border(const Registry& registry, const Node& node, bool control_edges) {
  Border border = border_of(registry, node);
  std::ranges::copy(border.counted, back_inserter(border.conditions));
  std::unordered_set<const Value*> forwarded;
  for (const Forwarding& edge : border.forwarded) forwarded.insert(edge.to);
  const auto add_edges = [&](bool leave_node) {
    for (const auto& [from, to] : border.forwarded) {
      if ((to->producer() == &node) == leave_node) items_.push_back({nullptr, {from}, {to}});
    }
  };
  const auto add_conditions = [&](std::span<const Value* const> values, bool reach_all) {
    Item edge{nullptr, border.conditions};
    for_each_present(values, [&](const Value& value) {
      if (reach_all || !forwarded.contains(&value)) edge.targets.push_back(&value);
    });
    if (!edge.sources.empty() && !edge.targets.empty()) items_.push_back(std::move(edge));
  };

  add_edges(false);
  for (const Graph* region : regions_of(node)) {
    add_conditions(region->inputs(), false);
    add_graph(registry, *region, control_edges);
  }
  add_edges(true);
  add_conditions(node.outputs(), control_edges);
}

const Worklist::Item* Worklist::next() {
  if (handed_out_ < items_.size()) return &items_[current_ = handed_out_++];
  if (again_.empty()) return nullptr;
  check_stop();
  const auto later = again_.upper_bound(current_);
  current_ = again_.extract(later != again_.end() ? later : again_.begin()).value();
  return &items_[current_];
}

void Worklist::revisit(size_t item) {
  if (item < handed_out_) again_.insert(item);
}

size_t Worklist::changed(const Value& value) {
  if (direction_ == Direction::Forward) {
    for (const Use& use : value.uses()) revisit(item_of_[*use.node]);
  } else if (value.producer() != nullptr) {
    revisit(item_of_[*value.producer()]);
  }
  for (auto [edge, end] = edges_from_.equal_range(&value); edge != end; ++edge) revisit(edge->second);
  return ++changes_[value];
}

}  // namespace onnxray
