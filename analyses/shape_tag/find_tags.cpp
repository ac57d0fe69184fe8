// Turns the operators' traits into the links that tags flow along.

#include "shape_tag/find_tags.h"

#include "common/walk.h"
#include "onnxray/node_context.h"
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

/// Adds a model's values to a flow. Each call of a function gets its own copy of the body.
class TagLinker {
 public:
  TagLinker(const Registry& registry, const Model& model, TagFlow& flow)
      : registry_(registry), model_(model), flow_(flow), base_(flow.add_values(model.value_capacity())) {}

  [[nodiscard]] uint32_t number(const Value& value) const { return base_ + static_cast<uint32_t>(value.id()); }

  void link_model() {
    for (const Graph* graph : model_.graphs()) {
      for (const Value* weight : graph->initializers()) flow_.set_literal(number(*weight), true);
      for (const Node* node : graph->nodes()) link_node(*node);
    }
  }

 private:
  void link_node(const Node& node) {
    bool literal = !has_subgraphs(node);
    for_each_present(node.inputs(), [&](const Value& input) { literal = literal && flow_.is_literal(number(input)); });
    for_each_present(node.outputs(), [&](const Value& output) { flow_.set_literal(number(output), literal); });
    if (const Operator* definition = registry_.find_operator(node)) {
      link_operator(node, *definition);
    } else if (model_.find_function(node) != nullptr) {
      link_call(node);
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
    if (!definition.handovers) return;
    for (const auto& [from, to] : definition.handovers(NodeContext(node, definition))) {
      if (from != nullptr && to != nullptr) flow_.hand_over(number(*from), number(*to));
    }
  }

  /// What stands for all of a node's outputs, so that many inputs and many outputs need few links.
  uint32_t joint_output(const Node& node) {
    if (node.outputs().size() == 1 && node.output(0) != nullptr) return number(*node.output(0));
    const uint32_t joint = flow_.add_values(1);
    for_each_present(node.outputs(), [&](const Value& output) { flow_.hand_over(joint, number(output)); });
    return joint;
  }

  void link_call(const Node& call) {
    const Model body = model_.expand(call);
    TagLinker inside(registry_, body, flow_);
    for_each_binding(
        call, body.graph(),
        [&](const Value& outer, const Value& inner) {
          flow_.set_literal(inside.number(inner), flow_.is_literal(number(outer)));
          flow_.hand_over(number(outer), inside.number(inner));
        },
        [&](const Value& outer, const Value& inner) { flow_.hand_over(inside.number(inner), number(outer)); });
    inside.link_model();
  }

  const Registry& registry_;
  const Model& model_;
  TagFlow& flow_;
  uint32_t base_;
};

}  // namespace

ShapeTags find_tags(const Registry& registry, const Model& model, const Shapes* shapes) {
  TagFlow flow;
  TagLinker linker(registry, model, flow);
  linker.link_model();
  const std::vector<const Graph*> graphs = model.graphs();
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
