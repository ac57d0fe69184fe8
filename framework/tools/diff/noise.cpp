#include "diff/noise.h"

#include <algorithm>

#include "onnxray/execution/concrete.h"
#include "onnxray/registry.h"

namespace onnxray::tools {
namespace {

/// The nodes whose one output is random, and rests on no input's elements.
std::vector<const Node*> noise_nodes(const Registry& registry, const Model& model) {
  std::vector<const Node*> nodes;
  for (const Node* node : model.graph().nodes()) {
    const Operator* definition = registry.find_operator(*node);
    bool is_noise = definition != nullptr && !definition->is_deterministic(*node) && !node->has_subgraphs() &&
                    node->outputs().size() == 1 && node->output(0) != nullptr;
    for (size_t i = 0; is_noise && i < node->inputs().size(); ++i) is_noise = definition->shape_only_inputs.contains(i);
    if (is_noise) nodes.push_back(node);
  }
  return nodes;
}

bool is_same_number(const AttributeValue& a, const AttributeValue& b) {
  const auto is_same = [&]<class T>(const T* own) {
    return own != nullptr && std::get_if<T>(&b) && *own == std::get<T>(b);
  };
  return is_same(std::get_if<int64_t>(&a)) || is_same(std::get_if<float>(&a)) || is_same(std::get_if<Sizes>(&a));
}

/// The only one of `nodes` that draws as `node` does, or else the one of those whose output has the same name.
const Node* drawing_alike(const Node& node, std::vector<const Node*> nodes) {
  std::erase_if(nodes, [&](const Node* other) {
    const auto is_same = [](const Attribute& a, const Attribute& b) {
      return a.name == b.name && is_same_number(a.value, b.value);
    };
    return other->op_type() != node.op_type() || other->domain() != node.domain() ||
           !std::ranges::is_permutation(other->attributes(), node.attributes(), is_same);
  });
  if (nodes.size() > 1)
    std::erase_if(nodes, [&](const Node* other) { return other->output(0)->name() != node.output(0)->name(); });
  return nodes.empty() ? nullptr : nodes[0];
}

}  // namespace

SharedNoise::SharedNoise(const Registry& registry, const Pairing& pairing) {
  const std::vector<const Node*> of_a = noise_nodes(registry, pairing.a);
  const std::vector<const Node*> of_b = noise_nodes(registry, pairing.b);
  for (const Node* node : of_b) {
    const Node* source = drawing_alike(*node, of_a);
    if (source == nullptr || drawing_alike(*source, of_b) != node) continue;
    source_of_[node->output(0)] = source->output(0);
    drawn_[source->output(0)] = {};
  }
}

std::set<const Node*> SharedNoise::sources() const {
  std::set<const Node*> nodes;
  for (const auto& [value, datum] : drawn_) nodes.insert(value->producer());
  return nodes;
}

void SharedNoise::keep(const Value& value, const Datum& datum) {
  if (const auto found = drawn_.find(&value); found != drawn_.end()) found->second = datum;
}

void SharedNoise::hand_on(const Value& value, Datum& datum) const {
  const auto found = source_of_.find(&value);
  if (found == source_of_.end()) return;
  const Datum& drawn = drawn_.at(found->second);
  if (execution::describe(drawn) == execution::describe(datum)) datum = drawn;
}

}  // namespace onnxray::tools
