#include "diff/departures.h"

#include <algorithm>

#include "onnxray/flow/walk.h"

namespace onnxray::tools {
namespace {

/// In the order of the graph.
std::vector<const Node*> leading_to(const Model& b, std::vector<const Node*> ends,
                                    const std::function<bool(const Value&)>& is_in_a) {
  NodeMap<bool> is_found(b);
  std::vector<const Node*> found;
  while (!ends.empty()) {
    const Node* node = ends.back();
    ends.pop_back();
    if (std::exchange(is_found[*node], true)) continue;
    found.push_back(node);
    for_each_read(*node, [&](const Value& value) {
      if (value.producer() != nullptr && !is_in_a(value)) ends.push_back(value.producer());
    });
  }
  std::ranges::sort(found, {}, &Node::index);
  return found;
}

}  // namespace

Stages data_stages(const Registry& registry, const Model& model) {
  return {registry, model, {.knows_shape = [](const Node& /*node*/, size_t /*input*/) { return true; }}};
}

// Constants and sizes that B spells otherwise come early in a graph. They are to blame only if they lead to the first
// node whose data is off.
std::vector<const Node*> departures(const Registry& registry, const Model& b, const std::vector<const Node*>& ends,
                                    const std::function<bool(const Value&)>& is_in_a) {
  std::vector<const Node*> all = leading_to(b, ends, is_in_a);
  const Stages stages = data_stages(registry, b);
  const auto on_data = std::ranges::find_if(all, [&](const Node* node) { return stages[*node] == Stage::Data; });
  if (on_data == all.end()) return all;
  std::vector<const Node*> blamed = leading_to(b, {*on_data}, is_in_a);
  blamed.insert(blamed.end(), on_data + 1, all.end());
  return blamed;
}

}  // namespace onnxray::tools
