// Turns the operators' traits into the links that tags flow along.

#include "shape_tag/find_tags.h"

#include "onnxray/flow/walk.h"
#include "shape_tag/tag_flow.h"

namespace onnxray::analyses {
namespace {

/// Sizes and axes come a few at a time, and their number does not grow with the inputs.
TagFlow::Capacity capacity_of(const Type& type) {
  using Capacity = TagFlow::Capacity;
  constexpr int64_t most_floats = 8;
  if (type.inner) return capacity_of(*type.inner);
  const bool floating = is_floating(type.element_type);
  const Capacity if_small = floating ? Capacity::Related : Capacity::Any;
  if (!type.shape) return if_small;
  const int64_t most = floating ? most_floats : Inferred::max_elements;
  int64_t count = 1;
  for (const Dim& dim : *type.shape) {
    if (!dim.is_integer()) {
      const bool may_be_a_rank = !floating && type.shape->size() == 1 && (dim.is_unknown() || !dim.is_exact());
      return may_be_a_rank ? if_small : Capacity::None;
    }
    if (__builtin_mul_overflow(count, dim.integer(), &count) || count > most) return Capacity::None;
  }
  return if_small;
}

class TagLinker {
 public:
  TagLinker(const Registry& registry, const Model& model, TagFlow& flow)
      : registry_(registry), flow_(flow), numbers_(model) {}

  [[nodiscard]] uint32_t number(const Value& value) const { return numbers_[value]; }

  /// Each graph comes before those inside it.
  void link(const std::vector<const Graph*>& graphs) {
    for (const Graph* graph : graphs)
      for_each_defined(*graph, [&](const Value& value) { numbers_[value] = flow_.add_values(1); });
    for (const Graph* graph : graphs) {
      for (const Value* weight : graph->initializers()) flow_.set_literal(number(*weight), true);
      for (const Node* node : graph->nodes()) link_node(*node);
    }
  }

 private:
  void link_node(const Node& node) {
    bool literal = !node.has_subgraphs();
    for_each_present(node.inputs(), [&](const Value& input) { literal = literal && flow_.is_literal(number(input)); });
    for_each_present(node.outputs(), [&](const Value& output) { flow_.set_literal(number(output), literal); });
    const Operator* definition = registry_.find_operator(node);
    if (definition != nullptr) link_operator(node, *definition);
    if (definition != nullptr && !definition->border) return;
    for (const auto& [from, to] : border_of(registry_, node).forwarded) {
      if (definition == nullptr && to->is_input()) flow_.set_literal(number(*to), flow_.is_literal(number(*from)));
      flow_.forward(number(*from), number(*to));
    }
  }

  void link_operator(const Node& node, const Operator& definition) {
    if (definition.gives_sizes) {
      for_each_present(node.outputs(), [&](const Value& output) { flow_.made_as_size(number(output)); });
    }
    const uint32_t result = definition.passed_inputs.empty() ? 0 : joint_output(node);
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      if (node.input(i) == nullptr) continue;
      const uint32_t input = number(*node.input(i));
      if (definition.size_inputs.contains(i)) flow_.used_as(input, Tag::Shape);
      if (definition.axes_inputs.contains(i)) flow_.used_as(input, Tag::Axes);
      if (definition.passed_inputs.contains(i)) flow_.combine(input, result);
    }
  }

  /// What stands for all of a node's outputs, so that many inputs and many outputs need few links.
  uint32_t joint_output(const Node& node) {
    if (node.outputs().size() == 1 && node.output(0) != nullptr) return number(*node.output(0));
    const uint32_t joint = flow_.add_values(1);
    for_each_present(node.outputs(), [&](const Value& output) { flow_.forward(joint, number(output)); });
    return joint;
  }

  const Registry& registry_;
  TagFlow& flow_;
  ValueMap<uint32_t> numbers_;
};

}  // namespace

ShapeTags find_tags(const Registry& registry, const Model& model, const Shapes* shapes) {
  TagFlow flow;
  TagLinker linker(registry, model, flow);
  const std::vector<const Graph*> graphs = all_graphs(model);
  linker.link(graphs);
  for (const Graph* graph : graphs) {
    for_each_defined(*graph, [&](const Value& value) {
      const Type& type = shapes != nullptr ? shapes->type(value) : value.declared_type();
      flow.set_capacity(linker.number(value), capacity_of(type));
    });
  }
  flow.solve();

  ShapeTags tags;
  tags.values = ValueMap<Tag>(model);
  tags.nodes = NodeMap<Tag>(model);
  for (const Graph* graph : graphs) {
    for_each_defined(*graph, [&](const Value& value) {
      tags.values[value] = flow.tag(linker.number(value));
      if (const Node* node = value.producer()) tags.nodes[*node] = tags[*node] | tags[value];
    });
  }
  return tags;
}

}  // namespace onnxray::analyses
