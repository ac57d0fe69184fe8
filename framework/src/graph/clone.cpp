// Model::clone: every part is made anew under its old id, then pointers are translated through the ids.

#include "graph/store.h"

namespace onnxray {
namespace detail {
namespace {

class Cloner {
 public:
  Cloner(const Store& from, Store& to) : from_(from), to_(to) {}

  void run() {
    static_cast<ModelHeader&>(to_) = from_;
    Access::copy_exactly(from_.metadata, to_.metadata);
    to_.graphs.clear();
    for (const auto& graph : from_.graphs) to_.new_graph(twin(fields(*graph).enclosing), graph->name());
    for (const Value* value : from_.values) to_.new_value(*twin(&value->graph()), value->name());
    for (const Node* node : from_.nodes) {
      to_.new_node(*twin(&node->graph()), {node->domain(), node->op_type(), node->overload()});
    }
    for (const auto& graph : from_.graphs) copy(fields(*graph), fields(*twin(graph.get())));
    for (const Value* value : from_.values) copy(fields(*value), fields(*twin(value)));
    for (const Node* node : from_.nodes) copy(fields(*node), fields(*twin(node)));
  }

 private:
  Value* twin(const Value* value) const { return value == nullptr ? nullptr : to_.values[value->id()]; }
  Node* twin(const Node* node) const { return node == nullptr ? nullptr : to_.nodes[node->id()]; }
  Graph* twin(const Graph* graph) const { return graph == nullptr ? nullptr : to_.graphs[fields(*graph).id].get(); }

  template <class List> void copy_list(const List& from, List& to) const {
    to = from;
    for (auto*& part : to) part = twin(part);
  }

  void copy(const GraphFields& from, GraphFields& to) const {
    const std::lock_guard lock(from.store->refresh_mutex);
    to.removed = from.removed;
    to.parent = twin(from.parent);
    to.first = twin(from.first);
    to.last = twin(from.last);
    to.stale = true;
    to.relinked = true;
    copy_list(from.initializers, to.initializers);
    copy_list(from.inputs, to.inputs);
    copy_list(from.outputs, to.outputs);
    to.input_sources = from.input_sources;
    to.output_sources = from.output_sources;
    to.descriptions = from.descriptions;
    for (Description& description : to.descriptions) description.value = twin(description.value);
    to.names = from.names;
    to.name_count = from.name_count;
    Access::copy_exactly(from.metadata, to.metadata);
    to.source = from.source;
  }

  void copy(const ValueFields& from, ValueFields& to) const {
    to.output_index = from.output_index;
    to.output_listings = from.output_listings;
    to.is_input = from.is_input;
    to.redeclared = from.redeclared;
    to.removed = from.removed;
    to.producer = twin(from.producer);
    to.uses = from.uses;
    for (Use& use : to.uses) use.node = twin(use.node);
    to.initializer = from.initializer;
    to.type = from.type;
    Access::copy_exactly(from.metadata, to.metadata);
  }

  void copy(const NodeFields& from, NodeFields& to) const {
    to.has_subgraphs = from.has_subgraphs;
    to.relabeled = from.relabeled;
    to.removed = from.removed;
    to.previous = twin(from.previous);
    to.next = twin(from.next);
    copy_list(from.inputs, to.inputs);
    copy_list(from.outputs, to.outputs);
    to.use_positions = from.use_positions;
    to.attributes = from.attributes;
    for (Attribute& attribute : to.attributes) {
      if (auto* graph = std::get_if<Graph*>(&attribute.value)) *graph = twin(*graph);
      if (auto* graphs = std::get_if<std::vector<Graph*>>(&attribute.value)) copy_list(*graphs, *graphs);
    }
    to.attribute_sources = from.attribute_sources;
    to.name = from.name;
    Access::copy_exactly(from.metadata, to.metadata);
    to.source = from.source;
  }

  const Store& from_;
  Store& to_;
};

}  // namespace
}  // namespace detail

Model Model::clone() const {
  Model copy;
  detail::Cloner(*store_, *copy.store_).run();
  return copy;
}

}  // namespace onnxray
