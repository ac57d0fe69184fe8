#include "layers/trunk.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "onnxray/flow/walk.h"

namespace onnxray::layers {
namespace {

struct Source {
  bool is_data = false;
  /// Of a value that is made of stored tensors alone: the largest of them.
  const StoredTensor* weight = nullptr;
  bool is_stored = false;

  [[nodiscard]] bool is_matrix() const {
    return is_stored && weight != nullptr &&
           std::ranges::count_if(weight->shape(), [](int64_t size) { return size > 1; }) > 1;
  }
  void take(const StoredTensor* other) {
    if (other != nullptr && (weight == nullptr || other->size() > weight->size())) weight = other;
  }
};

/// Visits what the node reads, and whether it reads the elements.
template <class Visit> void for_each_operand(const Registry& registry, const Node& node, const Visit& visit) {
  const Operator* definition = registry.find_operator(node);
  for (size_t i = 0; i < node.inputs().size(); ++i) {
    if (node.input(i) != nullptr)
      visit(*node.input(i), definition == nullptr || !definition->shape_only_inputs.contains(i));
  }
  if (node.has_subgraphs()) for_each_present(node.captures(), [&](const Value& value) { visit(value, true); });
}

ValueMap<Source> sources_of(const Registry& registry, const Model& model) {
  ValueMap<Source> sources(model);
  for_each_defined(model.graph(), [&](const Value& value) {
    if (value.producer() == nullptr)
      sources[value] = {!value.initializer(), value.initializer().get(), value.initializer() != nullptr};
  });
  for (const Node* node : model.graph().nodes()) {
    Source joint{.is_stored = true};
    for (const Attribute& attribute : node->attributes()) {
      if (const auto* tensor = std::get_if<TensorPtr>(&attribute.value)) joint.take(tensor->get());
    }
    for_each_operand(registry, *node, [&](const Value& value, bool reads_elements) {
      joint.is_data |= reads_elements && sources[value].is_data;
      joint.is_stored &= sources[value].is_stored;
      joint.take(sources[value].weight);
    });
    for_each_present(node->outputs(), [&](const Value& output) { sources[output] = joint; });
  }
  return sources;
}

/// Floats are left out, as a layer's own scales are weights in all but their place.
uint64_t kind_of(const Node& node, const ValueMap<Source>& sources) {
  size_t kind = 0;
  for (const Attribute& attribute : node.attributes()) {
    size_t own = boost::hash_value(attribute.name);
    if (const auto* integer = std::get_if<int64_t>(&attribute.value)) boost::hash_combine(own, *integer);
    if (const auto* integers = std::get_if<Sizes>(&attribute.value)) boost::hash_combine(own, *integers);
    if (const auto* text = std::get_if<std::string>(&attribute.value)) boost::hash_combine(own, *text);
    if (const auto* graph = std::get_if<Graph*>(&attribute.value)) {
      for (const Node* inner : (*graph)->nodes()) boost::hash_combine(own, inner->op_type());
    }
    kind += own;
  }
  for (const std::string* name : {&node.domain(), &node.op_type(), &node.overload()}) boost::hash_combine(kind, *name);
  for (const Value* input : node.inputs()) {
    boost::hash_combine(kind, input == nullptr ? 0 : sources[*input].is_data ? 1 : 2);
    if (input != nullptr && sources[*input].is_matrix()) boost::hash_combine(kind, sources[*input].weight->shape());
  }
  return kind;
}

}  // namespace

Trunk::Trunk(const Registry& registry, const Model& model) : positions(model, absent) {
  const ValueMap<Source> sources = sources_of(registry, model);
  const auto nodes = model.graph().nodes();
  NodeMap<bool> reads_matrix(model);
  NodeMap<bool> reads_data(model);
  for (const Node* node : nodes) {
    for_each_operand(registry, *node, [&](const Value& value, bool reads_elements) {
      reads_matrix[*node] |= reads_elements && sources[value].is_matrix();
      reads_data[*node] |= reads_elements && sources[value].is_data;
    });
    has_matrices |= reads_matrix[*node] && reads_data[*node];
  }

  NodeMap<size_t> depths(model);  // 0 off the trunk
  const auto depth_at = [&](const Value* value) {
    return value->producer() != nullptr ? depths[*value->producer()] : 0;
  };
  for (const Node* node : nodes) {
    if (!reads_data[*node]) continue;
    size_t deepest = 0;
    for_each_read(*node, [&](const Value& value) { deepest = std::max(deepest, depth_at(&value)); });
    if (deepest > 0 || reads_matrix[*node] || !has_matrices) depths[*node] = deepest + 1;
  }

  // Depth first from the outputs. A node is on the stack twice: to be opened, and then to be listed.
  std::vector<std::pair<const Node*, bool>> stack;
  const auto push = [&](std::vector<const Value*> values) {
    std::ranges::stable_sort(values, std::greater(), depth_at);
    for (auto value = values.rbegin(); value != values.rend(); ++value) {
      if (depth_at(*value) > 0) stack.emplace_back((*value)->producer(), false);
    }
  };
  push({model.graph().outputs().begin(), model.graph().outputs().end()});
  while (!stack.empty()) {
    const auto [node, is_open] = stack.back();
    stack.pop_back();
    if (positions[*node] != absent) continue;
    std::vector<const Value*> read;
    for_each_read(*node, [&](const Value& value) { read.push_back(&value); });
    if (!is_open) {
      stack.emplace_back(node, true);
      push(std::move(read));
      continue;
    }
    positions[*node] = steps.size();
    Step& step = steps.emplace_back(Step{node, kind_of(*node, sources), depths[*node], reads_matrix[*node], {}});
    for (const Value* value : read)
      step.sources.push_back(depth_at(value) > 0 ? positions[*value->producer()] : absent);
  }
}

}  // namespace onnxray::layers
