#include "report/stacks.h"

#include <algorithm>
#include <functional>
#include <set>

#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

/// Fewer boxes are as quickly read as one.
constexpr size_t least_folded = 6;
/// Each takes a pass over the diagram.
constexpr size_t most_stacks = 64;

/// The boxes that are to become one.
using Members = std::vector<bool>;

/// Boxes on a way from one member to another join them, or the new box would read itself.
void merge(Diagram& diagram, Members members, const std::string& label) {
  const size_t count = diagram.boxes.size();
  std::vector<bool> follows = members;
  std::vector<bool> leads = members;
  for (const Diagram::Arrow& arrow : diagram.arrows) follows[arrow.to] = follows[arrow.to] || follows[arrow.from];
  for (auto arrow = diagram.arrows.rbegin(); arrow != diagram.arrows.rend(); ++arrow)
    leads[arrow->from] = leads[arrow->from] || leads[arrow->to];

  Diagram::Group group{label};
  size_t last = 0;
  for (size_t i = 0; i < count; ++i) {
    members[i] = follows[i] && leads[i];
    if (!members[i]) continue;
    last = i;
    if (diagram.boxes[i].kind != Diagram::Kind::Group) {
      group.boxes.push_back(diagram.boxes[i]);
    } else {
      std::ranges::copy(diagram.groups[diagram.boxes[i].group].boxes, std::back_inserter(group.boxes));
    }
  }

  std::vector<Diagram::Box> boxes;
  std::vector<size_t> places(count);
  const auto keep = [&](const auto& is_next) {
    for (size_t i = 0; i < count; ++i) {
      if (members[i] || !is_next(i)) continue;
      places[i] = boxes.size();
      boxes.push_back(diagram.boxes[i]);
    }
  };
  const auto is_before = [&](size_t i) { return i < last && !follows[i]; };
  keep(is_before);
  const size_t own = boxes.size();
  boxes.push_back({Diagram::Kind::Group, diagram.boxes[last].graph, nullptr, nullptr, diagram.groups.size()});
  keep(std::not_fn(is_before));

  std::map<std::pair<size_t, size_t>, const Value*> arrows;
  for (const auto& [from, to, value] : diagram.arrows) {
    if (!members[from] || !members[to])
      arrows.emplace(std::pair(members[to] ? own : places[to], members[from] ? own : places[from]), value);
  }
  diagram.boxes = std::move(boxes);
  diagram.groups.push_back(std::move(group));
  diagram.arrows.clear();
  for (const auto& [ends, value] : arrows) diagram.arrows.push_back({ends.second, ends.first, value});
}

size_t count_of_members(const Members& members) { return std::count(members.begin(), members.end(), true); }

class StackFolder {
 public:
  StackFolder(Diagram& diagram, std::span<const LayerStack> stacks) : diagram_(diagram) {
    for (const LayerStack& stack : stacks) {
      for (const Layer& layer : stack) {
        for (const Node* node : layer.nodes) places_.emplace(node, Place{&stack, &layer});
      }
    }
  }

  void fold(const LayerStack& stack) {
    if (count_of_members(members_of(stack)) < least_folded) return;
    merge_many(shared_work(stack), "node", " for all layers");
    merge_many(own_ports(stack, Diagram::Kind::Input), "input", "");
    merge_many(own_ports(stack, Diagram::Kind::Output), "output", "");
    if (const Members members = members_of(stack); count_of_members(members) > 0)
      merge(diagram_, members, std::to_string(stack.size()) + " × layer");
  }

 private:
  struct Place {
    const LayerStack* stack = nullptr;
    const Layer* layer = nullptr;
  };

  /// What is in a subgraph is where its node is.
  [[nodiscard]] Place place_of(size_t index) const {
    const Diagram::Box& box = diagram_.boxes[index];
    const Node* node = box.node != nullptr ? box.node : box.graph->parent();
    while (node != nullptr && node->graph().parent() != nullptr) node = node->graph().parent();
    const auto found = box.kind == Diagram::Kind::Group ? places_.end() : places_.find(node);
    return found != places_.end() ? found->second : Place();
  }

  [[nodiscard]] Members members_of(const LayerStack& stack) const {
    Members members(diagram_.boxes.size());
    for (size_t i = 0; i < members.size(); ++i) members[i] = place_of(i).stack == &stack;
    return members;
  }

  /// The nodes outside all layers whose results several of these layers read, and those that only such nodes read.
  [[nodiscard]] Members shared_work(const LayerStack& stack) const {
    Members shared(diagram_.boxes.size());
    std::vector<std::vector<size_t>> readers(shared.size());
    for (const Diagram::Arrow& arrow : diagram_.arrows) readers[arrow.from].push_back(arrow.to);
    for (size_t i = shared.size(); i-- > 0;) {
      if (diagram_.boxes[i].kind != Diagram::Kind::Node || place_of(i).stack != nullptr || readers[i].empty()) continue;
      std::set<const Layer*> layers;
      const auto stays_inside = [&](size_t reader) {
        const Place place = place_of(reader);
        if (place.stack == &stack) layers.insert(place.layer);
        return place.stack == &stack || shared[reader];
      };
      shared[i] = std::ranges::all_of(readers[i], stays_inside) && layers.size() != 1;
    }
    return shared;
  }

  /// Those whose arrows all have their other end in the stack.
  [[nodiscard]] Members own_ports(const LayerStack& stack, Diagram::Kind kind) const {
    Members own(diagram_.boxes.size());
    Members others(own.size());
    for (const auto& [from, to, value] : diagram_.arrows) {
      const auto [port, end] = kind == Diagram::Kind::Input ? std::pair(from, to) : std::pair(to, from);
      if (diagram_.boxes[port].kind != kind || place_of(port).stack != nullptr) continue;
      (place_of(end).stack == &stack ? own : others)[port] = true;
    }
    for (size_t i = 0; i < own.size(); ++i) own[i] = own[i] && !others[i];
    return own;
  }

  void merge_many(const Members& members, std::string_view noun, std::string_view rest) {
    const size_t count = count_of_members(members);
    if (count >= least_folded) merge(diagram_, members, count_of(static_cast<int64_t>(count), noun).append(rest));
  }

  Diagram& diagram_;
  std::unordered_map<const Node*, Place> places_;
};

}  // namespace

bool fold_stacks(Diagram& diagram, std::span<const LayerStack> stacks) {
  std::vector<const LayerStack*> largest;
  for (const LayerStack& stack : stacks) largest.push_back(&stack);
  std::ranges::stable_sort(largest, std::greater(),
                           [](const LayerStack* stack) { return stack->size() * stack->front().nodes.size(); });
  largest.resize(std::min(largest.size(), most_stacks));
  StackFolder folder(diagram, stacks);
  for (const LayerStack* stack : largest) folder.fold(*stack);
  return !diagram.groups.empty();
}

}  // namespace onnxray::tools
