#include <fmt/core.h>

#include <algorithm>

#include "graph/store.h"

namespace onnxray {
namespace detail {
namespace {

/// Takes the node off all use lists. It keeps its inputs and outputs, so that it can still be read.
void discard_node(Node& node) {
  NodeFields& own = fields(node);
  own.removed = true;
  for (size_t index = 0; index < own.inputs.size(); ++index) {
    Value* value = own.inputs[index];
    replace_input(node, index, nullptr);
    own.inputs[index] = value;
  }
  for (Value* output : own.outputs) {
    if (output != nullptr) discard_value(*output);
  }
  for (const Attribute& attribute : own.attributes) {
    for_each_graph(attribute.value, [](Graph* inner) { discard_graph(*inner); });
  }
}

Node& own_node(const Graph& graph, const Node& node) {
  if (&node.graph() != &graph || node.is_removed()) {
    throw Error(node.place(), fmt::format("the node is not in the graph {}", in_quotes(graph.name())));
  }
  return *fields(graph).store->nodes[node.id()];
}

Value& own_value(const Graph& graph, const Value& value) {
  if (&value.graph() != &graph || fields(value).removed || value.producer() != nullptr) {
    throw Error(
        fmt::format("{} is no input or initializer of the graph {}", in_quotes(value.name()), in_quotes(graph.name())));
  }
  return *fields(graph).store->values[value.id()];
}

Value& resolve_output(const Graph& graph, const ValueRef& output) {
  Value* value = resolve(graph, output);
  if (value == nullptr) throw Error("a graph's output cannot be omitted");
  return *value;
}

void unlist_input(GraphFields& graph, Value& value) {
  if (!std::exchange(fields(value).is_input, false)) return;
  const ptrdiff_t position = std::ranges::find(graph.inputs, &value) - graph.inputs.begin();
  graph.inputs.erase(graph.inputs.begin() + position);
  graph.input_sources.erase(graph.input_sources.begin() + position);
}

/// Defines all of `names` or none.
std::vector<Value*> define_outputs(Graph& graph, const std::vector<std::string>& names) {
  std::vector<Value*> values;
  values.reserve(names.size());
  try {
    for (const std::string& name : names) values.push_back(name.empty() ? nullptr : &define_value(graph, name));
  } catch (const Error&) {
    for (Value* value : values) {
      if (value != nullptr) discard_value(*value);
    }
    throw;
  }
  return values;
}

}  // namespace

void discard_graph(Graph& graph) {
  GraphFields& own = fields(graph);
  if (std::exchange(own.removed, true)) return;
  for (Value* output : own.outputs) --fields(*output).output_listings;
  for (Node* node = own.first; node != nullptr; node = fields(*node).next) discard_node(*node);
}

}  // namespace detail

const Model& Graph::model() const { return *fields_.store->model; }

const Value* Graph::find(std::string_view name) const { return detail::find_visible(fields_, name); }

void Graph::refresh() const {
  const std::lock_guard lock(fields_.store->refresh_mutex);
  if (!fields_.stale) return;
  if (std::exchange(fields_.relinked, false)) {
    fields_.nodes.clear();
    for (Node* node = fields_.first; node != nullptr; node = detail::fields(*node).next) {
      detail::fields(*node).index = fields_.nodes.size();
      fields_.nodes.push_back(node);
    }
  }
  std::erase_if(fields_.initializers, [](const Value* value) { return detail::fields(*value).removed; });
  fields_.stale.store(false, std::memory_order_release);
}

Value& Graph::add_input(std::string name, Type type) {
  Value* value = detail::find_local(fields_, name);
  if (value == nullptr || !value->initializer() || value->is_input()) {
    value = &detail::define_value(*this, std::move(name));
  }
  detail::append_graph_input(*this, *value);
  value->declare_type(std::move(type));
  return *value;
}

Value& Graph::add_initializer(std::string name, Tensor tensor) {
  return add_initializer(std::move(name), StoredTensor::of(std::move(tensor)));
}

Value& Graph::add_initializer(std::string name, TensorPtr tensor) {
  if (!tensor) throw Error(fmt::format("the initializer {} needs a tensor", in_quotes(name)));
  Value* value = detail::find_local(fields_, name);
  if (value == nullptr || !value->is_input() || value->initializer()) {
    value = &detail::define_value(*this, std::move(name));
  }
  value->set_initializer(std::move(tensor));
  return *value;
}

Node& Graph::add_node(const OpName& op, const std::vector<ValueRef>& inputs, const std::vector<std::string>& outputs,
                      std::vector<Attribute> attributes, const Node* before) {
  Node* next = before == nullptr ? nullptr : &detail::own_node(*this, *before);
  std::vector<Value*> read;
  read.reserve(inputs.size());
  for (const ValueRef& input : inputs) read.push_back(detail::resolve(*this, input));
  detail::check_attributes(*this, nullptr, attributes);
  const std::vector<Value*> written = detail::define_outputs(*this, outputs);

  Node& node = fields_.store->new_node(*this, op);
  detail::fields(node).relabeled = true;
  for (Value* value : read) detail::append_input(node, value);
  for (Value* value : written) detail::append_output(node, value);
  for (Attribute& attribute : attributes) detail::append_attribute(node, std::move(attribute));
  detail::link_node(node, next);
  return node;
}

void Graph::add_output(const ValueRef& output, Type type) {
  Value& value = detail::resolve_output(*this, output);
  detail::append_graph_output(*this, value);
  if (type.kind != Type::Kind::Unknown) value.declare_type(std::move(type));
}

void Graph::set_output(size_t index, const ValueRef& output) {
  if (index >= fields_.outputs.size()) {
    throw Error(fmt::format("the graph {} has no output {}", in_quotes(name()), index));
  }
  Value& value = detail::resolve_output(*this, output);
  Value& old = *std::exchange(fields_.outputs[index], &value);
  if (&old == &value) return;
  detail::note_edit(*this);
  --detail::fields(old).output_listings;
  ++detail::fields(value).output_listings;
  fields_.output_sources[index] = {};
}

void Graph::remove_output(size_t index) {
  if (index >= fields_.outputs.size())
    throw Error(fmt::format("the graph {} has no output {}", in_quotes(name()), index));
  detail::note_edit(*this);
  --detail::fields(*fields_.outputs[index]).output_listings;
  fields_.outputs.erase(fields_.outputs.begin() + static_cast<ptrdiff_t>(index));
  fields_.output_sources.erase(fields_.output_sources.begin() + static_cast<ptrdiff_t>(index));
}

Graph& Graph::add_subgraph(std::string name) { return fields_.store->new_graph(this, std::move(name)); }

void Graph::remove(const Node& node) {
  Node& own = detail::own_node(*this, node);
  for (const Value* output : node.outputs()) {
    if (output != nullptr && output->is_used()) {
      throw Error(node.place(), fmt::format("its output {} is still used", in_quotes(output->name())));
    }
  }
  const detail::NodeFields& links = detail::fields(node);
  (links.previous == nullptr ? fields_.first : detail::fields(*links.previous).next) = links.next;
  (links.next == nullptr ? fields_.last : detail::fields(*links.next).previous) = links.previous;
  fields_.relinked = true;
  fields_.stale = true;
  detail::discard_node(own);
}

void Graph::remove(const Value& value) {
  Value& own = detail::own_value(*this, value);
  if (value.is_used()) throw Error(fmt::format("the value {} is still used", in_quotes(value.name())));
  detail::unlist_input(fields_, own);
  detail::discard_value(own);
  if (value.initializer()) fields_.stale = true;
}

void Graph::fix_initializer(const Value& value) {
  Value& own = detail::own_value(*this, value);
  if (!value.initializer()) throw Error(fmt::format("the input {} has no initializer", in_quotes(value.name())));
  detail::unlist_input(fields_, own);
}

void Graph::fix_initializers() {
  for (const Value* weight : initializers()) fix_initializer(*weight);
  // Before IR version 4, an initializer must be an input too.
  if (!initializers().empty()) fields_.store->ir_version = std::max<int64_t>(fields_.store->ir_version, 4);
}

}  // namespace onnxray
