#include "graph/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace onnxray::detail {

Store::~Store() {
  for (Node* node : nodes) node->~Node();
  for (Value* value : values) value->~Value();
}

void Store::reserve(size_t node_count) {
  if (node_count == 0) return;
  constexpr size_t bytes_for_lists = 64;
  arena.reserve(node_count * (sizeof(Node) + sizeof(Value) + bytes_for_lists));
  spare_nodes = {static_cast<Node*>(arena.allocate(node_count * sizeof(Node), alignof(Node))), node_count};
  spare_values = {static_cast<Value*>(arena.allocate(node_count * sizeof(Value), alignof(Value))), node_count};
}

Graph& Store::new_graph(Graph* enclosing, std::string name) {
  const uint32_t depth = enclosing == nullptr ? 0 : fields(*enclosing).depth + 1;
  if (depth > limits.nesting) {
    throw Error(fmt::format("subgraphs are nested more than {} deep, which is the limit", limits.nesting));
  }
  Graph& graph = *graphs.emplace_back(Access::create_graph());
  GraphFields& own = fields(graph);
  own.id = graphs.size() - 1;
  own.depth = depth;
  own.store = this;
  own.enclosing = enclosing;
  own.name = std::move(name);
  return graph;
}

Node& Store::new_node(Graph& graph, const OpName& op) {
  Node& node = *nodes.emplace_back(Access::create(arena, spare_nodes));
  fields(node).id = nodes.size() - 1;
  fields(node).scope = scope;
  fields(node).graph = &graph;
  fields(node).op = &intern(op);
  return node;
}

Value& Store::new_value(Graph& graph, std::string name) {
  Value& value = *values.emplace_back(Access::create(arena, spare_values));
  fields(value).id = values.size() - 1;
  fields(value).scope = scope;
  fields(value).graph = &graph;
  fields(value).name = std::move(name);
  return value;
}

const OperatorId& Store::intern(const OpName& op) {
  const std::string_view domain = canonical_domain(op.domain);
  if (const auto known = operators.find({domain, op.op_type, op.overload}); known != operators.end()) {
    return *known->second;
  }
  const auto imported = opsets.find(domain);
  std::unique_ptr<OperatorId> id(new OperatorId{std::string(domain), std::string(op.op_type), std::string(op.overload),
                                                imported == opsets.end() ? 0 : imported->second});
  const OperatorKey key{id->domain, id->op_type, id->overload};
  return *operators.emplace(key, std::move(id)).first->second;
}

Value& define_value(Graph& graph, std::string name) {
  if (name.empty()) throw Error("a value needs a name");
  Value& value = fields(graph).store->new_value(graph, std::move(name));
  if (!insert_name(fields(graph), value)) {
    fields(value).removed = true;
    throw Error(fmt::format("the value {} is defined twice", in_quotes(value.name())));
  }
  return value;
}

Value* resolve(const Graph& graph, const ValueRef& reference) {
  if (reference.value == nullptr) {
    if (reference.name.empty()) return nullptr;
    if (Value* value = find_visible(fields(graph), reference.name)) return value;
    throw Error(fmt::format("the value {} is not defined", in_quotes(reference.name)));
  }
  const ValueFields& value = fields(*reference.value);
  if (value.removed) throw Error(fmt::format("the value {} was removed", in_quotes(value.name)));
  for (const Graph* scope = &graph; scope != nullptr; scope = fields(*scope).enclosing) {
    if (scope == value.graph) return fields(graph).store->values[value.id];
  }
  throw Error(fmt::format("the graph {} cannot see the value {}", in_quotes(graph.name()), in_quotes(value.name)));
}

void append_input(Node& node, Value* value) {
  fields(node).inputs.push_back(nullptr);
  fields(node).use_positions.push_back(0);
  replace_input(node, fields(node).inputs.size() - 1, value);
}

void append_output(Node& node, Value* value) {
  if (value != nullptr) {
    fields(*value).producer = &node;
    fields(*value).output_index = fields(node).outputs.size();
  }
  fields(node).outputs.push_back(value);
}

void replace_input(Node& node, size_t index, Value* value) {
  NodeFields& own = fields(node);
  note_edit(*own.graph);
  if (Value* old = own.inputs[index]) {
    auto& uses = fields(*old).uses;
    const Use moved = uses.back();
    uses[own.use_positions[index]] = moved;
    fields(*moved.node).use_positions[moved.index] = own.use_positions[index];
    uses.pop_back();
  }
  own.inputs[index] = value;
  if (value == nullptr) return;
  own.use_positions[index] = fields(*value).uses.size();
  fields(*value).uses.push_back({&node, index});
}

void append_graph_input(Graph& graph, Value& value, std::string_view source) {
  note_edit(graph);
  fields(value).is_input = true;
  fields(graph).inputs.push_back(&value);
  fields(graph).input_sources.push_back(source);
}

void append_graph_output(Graph& graph, Value& value, std::string_view source) {
  note_edit(graph);
  ++fields(value).output_listings;
  fields(graph).outputs.push_back(&value);
  fields(graph).output_sources.push_back(source);
}

void link_node(Node& node, Node* before) {
  NodeFields& own = fields(node);
  GraphFields& graph = fields(*own.graph);
  note_edit(*own.graph);
  own.next = before;
  own.previous = std::exchange(before == nullptr ? graph.last : fields(*before).previous, &node);
  (own.previous == nullptr ? graph.first : fields(*own.previous).next) = &node;
  if (before == nullptr && !graph.relinked) {
    own.index = graph.nodes.size();
    graph.nodes.push_back(&node);
  } else {
    graph.relinked = true;
    graph.stale = true;
  }
}

void discard_value(Value& value) {
  note_edit(value.graph());
  erase_name(fields(*fields(value).graph), value);
  fields(value).removed = true;
}

void check_attributes(const Graph& graph, const Node* node, std::span<const Attribute> attributes) {
  std::vector<std::string_view> names;
  std::set<const Graph*> subgraphs;
  for (const Attribute& attribute : attributes) {
    names.push_back(attribute.name);
    for_each_graph(attribute.value, [&](const Graph* inner) {
      if (inner == nullptr || fields(*inner).enclosing != &graph || fields(*inner).removed ||
          (inner->parent() != nullptr && inner->parent() != node) || !subgraphs.insert(inner).second) {
        throw Error(fmt::format("the attribute {} needs a graph of its own, from add_subgraph of the node's graph",
                                in_quotes(attribute.name)));
      }
    });
    const auto* tensor = std::get_if<TensorPtr>(&attribute.value);
    const auto* tensors = std::get_if<std::vector<TensorPtr>>(&attribute.value);
    if ((tensor != nullptr && !*tensor) || (tensors != nullptr && std::ranges::count(*tensors, TensorPtr()) != 0)) {
      throw Error(fmt::format("the attribute {} holds a null tensor", in_quotes(attribute.name)));
    }
  }
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw Error(fmt::format("the attribute {} is given twice", in_quotes(*twice)));
  }
}

void append_attribute(Node& node, Attribute attribute, std::string_view source) {
  for_each_graph(attribute.value, [&](Graph* inner) {
    fields(*inner).parent = &node;
    fields(node).has_subgraphs = true;
  });
  fields(node).attributes.push_back(std::move(attribute));
  fields(node).attribute_sources.push_back(source);
}

}  // namespace onnxray::detail
