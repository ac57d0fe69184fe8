#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "graph/store.h"

namespace onnxray {
namespace {

struct CaptureList {
  uint32_t depth;  ///< of the capturing node's graph
  std::vector<const Value*> values = {};
  std::unordered_set<const Value*> seen = {};

  void add(const Value* value) {
    if (value != nullptr && detail::fields(value->graph()).depth <= depth && seen.insert(value).second) {
      values.push_back(value);
    }
  }

  void add_subgraphs_of(const Node& node) {
    for (const Graph* graph : node.subgraphs()) {
      for (const Node* inner = detail::fields(*graph).first; inner != nullptr; inner = detail::fields(*inner).next) {
        for (const Value* value : inner->inputs()) add(value);
        add_subgraphs_of(*inner);
      }
      for (const Value* value : graph->outputs()) add(value);
    }
  }
};

/// The attribute of `parent` that holds `graph`.
std::string_view attribute_holding(const Node& parent, const Graph& graph) {
  std::string_view name = "a subgraph";
  for (const Attribute& attribute : parent.attributes()) {
    detail::for_each_graph(attribute.value, [&](const Graph* inner) {
      if (inner == &graph) name = attribute.name;
    });
  }
  return name;
}

void require_changeable(const Node& node) {
  if (node.is_removed()) throw Error(node.place(), "the node was removed");
  detail::note_edit(node.graph());
}

/// Discards those of `graphs` that `node` no longer holds.
void discard_dropped(Node& node, const std::vector<const Graph*>& graphs) {
  const std::vector<const Graph*> kept = node.subgraphs();
  detail::fields(node).has_subgraphs = !kept.empty();
  for (const Graph* graph : graphs) {
    const detail::GraphFields& own = detail::fields(*graph);
    if (std::ranges::count(kept, graph) == 0) detail::discard_graph(*own.store->graphs[own.id]);
  }
}

void require_unused_output(const Node& node, const Value* output) {
  if (output != nullptr && output->is_used()) {
    throw Error(node.place(), fmt::format("its output {} is still used", in_quotes(output->name())));
  }
}

}  // namespace

const Attribute* Node::find_attribute(std::string_view name) const {
  for (const Attribute& attribute : fields_.attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

std::vector<const Graph*> Node::subgraphs() const {
  if (!has_subgraphs()) return {};
  std::vector<const Graph*> graphs;
  for (const Attribute& attribute : fields_.attributes) {
    detail::for_each_graph(attribute.value, [&](const Graph* graph) { graphs.push_back(graph); });
  }
  return graphs;
}

std::vector<const Value*> Node::captures() const {
  if (!has_subgraphs()) return {};
  CaptureList captures{detail::fields(graph()).depth};
  captures.add_subgraphs_of(*this);
  return std::move(captures.values);
}

size_t Node::index_in_file() const {
  const std::vector<uint32_t>& positions = detail::fields(graph()).store->positions_in_file;
  return id() < positions.size() && positions[id()] != detail::no_position ? positions[id()] : index();
}

std::string Node::place() const {
  std::string own = fmt::format("node {}{}{} ({})", index_in_file(), name().empty() ? "" : " ",
                                name().empty() ? "" : in_quotes(name()), printable(op_type()));
  const Node* parent = graph().parent();
  if (parent == nullptr) return own;
  return fmt::format("{} in {} of {}", own, printable(attribute_holding(*parent, graph())), parent->place());
}

void Node::set_name(std::string name) {
  require_changeable(*this);
  fields_.name = std::move(name);
  fields_.relabeled = true;
}

void Node::set_input(size_t index, const ValueRef& input) {
  require_changeable(*this);
  Value* value = detail::resolve(graph(), input);
  while (fields_.inputs.size() <= index) detail::append_input(*this, nullptr);
  detail::replace_input(*this, index, value);
}

void Node::take_output(size_t index, const Value& value) {
  require_changeable(*this);
  if (output(index) == &value) return;
  Value& taken = *detail::resolve(graph(), value);
  if (taken.producer() == nullptr || &taken.graph() != &graph()) {
    throw Error(place(), fmt::format("{} is no output of a node in the same graph", in_quotes(value.name())));
  }
  require_unused_output(*this, output(index));
  if (Value* old = output(index)) detail::discard_value(*old);
  detail::fields(*taken.producer()).outputs[taken.output_index()] = nullptr;
  if (fields_.outputs.size() <= index) fields_.outputs.resize(index + 1);
  fields_.outputs[index] = &taken;
  detail::fields(taken).producer = this;
  detail::fields(taken).output_index = index;
}

void Node::set_attribute(std::string name, AttributeValue value) {
  require_changeable(*this);
  Attribute attribute{std::move(name), std::move(value)};
  detail::check_attributes(graph(), this, {&attribute, 1});
  const std::vector<const Graph*> before = subgraphs();
  if (const Attribute* old = find_attribute(attribute.name)) {
    const size_t position = old - fields_.attributes.data();
    detail::for_each_graph(attribute.value, [&](Graph* inner) { detail::fields(*inner).parent = this; });
    fields_.attributes[position] = std::move(attribute);
    fields_.attribute_sources[position] = {};
  } else {
    detail::append_attribute(*this, std::move(attribute));
  }
  discard_dropped(*this, before);
}

void Node::remove_attribute(std::string_view name) {
  require_changeable(*this);
  const Attribute* old = find_attribute(name);
  if (old == nullptr) return;
  const std::vector<const Graph*> before = subgraphs();
  const ptrdiff_t position = old - fields_.attributes.data();
  fields_.attributes.erase(fields_.attributes.begin() + position);
  fields_.attribute_sources.erase(fields_.attribute_sources.begin() + position);
  discard_dropped(*this, before);
}

void Node::become(const OpName& op, const std::vector<ValueRef>& inputs, std::vector<Attribute> attributes,
                  size_t output_count) {
  require_changeable(*this);
  std::vector<Value*> values;
  values.reserve(inputs.size());
  for (const ValueRef& input : inputs) values.push_back(detail::resolve(graph(), input));
  detail::check_attributes(graph(), this, attributes);

  fields_.op = &detail::fields(graph()).store->intern(op);
  fields_.relabeled = true;
  while (fields_.outputs.size() > output_count) {
    if (Value* last = fields_.outputs.back()) {
      if (last->is_used()) break;
      detail::discard_value(*last);
    }
    fields_.outputs.pop_back();
  }
  for (size_t index = 0; index < fields_.inputs.size(); ++index) detail::replace_input(*this, index, nullptr);
  fields_.inputs.clear();
  fields_.use_positions.clear();
  for (Value* value : values) detail::append_input(*this, value);

  const std::vector<const Graph*> before = subgraphs();
  fields_.attributes.clear();
  fields_.attribute_sources.clear();
  for (Attribute& attribute : attributes) detail::append_attribute(*this, std::move(attribute));
  discard_dropped(*this, before);
}

}  // namespace onnxray
