// Copies of a body in another place: Model::expand, its cache, and Graph::inline_graph.

#include <fmt/core.h>

#include <algorithm>

#include "graph/store.h"

namespace onnxray {
namespace detail {
namespace {

class BodyCopier {
 public:
  /// Copies get fresh names if `renames`, and otherwise only where their own is taken.
  BodyCopier(Store& target, bool renames) : target_(target), renames_(renames) {}

  /// From now on, attribute references are filled in from `call`.
  void bind_attributes(const Node& call, const Function& function) {
    call_ = &call;
    function_ = &function;
  }
  void map(const Value& original, Value* copy) { copies_[&original] = copy; }
  /// Nodes leave this input out. Graphs cannot, so they return `copy`.
  void omit(const Value& original, Value* copy) {
    copies_[&original] = nullptr;
    omitted_[&original] = copy;
  }

  Value& copy_value(const Value& original, Graph& graph) {
    const bool taken = renames_ || find_local(fields(graph), original.name()) != nullptr;
    Value& copy = define_value(graph, taken ? target_.model->fresh_name(original.name()) : original.name());
    fields(copy).type = original.declared_type();
    copies_[&original] = &copy;
    return copy;
  }

  /// Returns the new nodes.
  std::vector<Node*> copy_content(const Graph& body, Graph& graph, Node* before) {
    keep_sources_of(body);
    for (const Value* value : body.initializers()) {
      if (!value->is_input()) copy_value(*value, graph).set_initializer(value->initializer());
    }
    std::vector<Node*> nodes;
    for (const Node* node : body.nodes()) link_node(*nodes.emplace_back(&copy_node(*node, graph)), before);
    return nodes;
  }

  Value& output_for(const Value& original, const Graph& graph) {
    const auto omitted = omitted_.find(&original);
    Value* value = omitted == omitted_.end() ? input_for(&original, graph) : omitted->second;
    if (value == nullptr) {
      throw Error(fmt::format("the input {} is returned, so it cannot be omitted", in_quotes(original.name())));
    }
    return *value;
  }

 private:
  Value* input_for(const Value* original, const Graph& graph) const {
    const auto copy = copies_.find(original);
    return resolve(graph, copy == copies_.end() ? original : copy->second);
  }

  Node& copy_node(const Node& original, Graph& graph) {
    if (original.opset() != 0 && !target_.opsets.contains(original.domain())) {
      target_.model->set_opset(original.domain(), original.opset());
    }
    Node& node = target_.new_node(graph, {original.domain(), original.op_type(), original.overload()});
    fields(node).name = original.name();
    fields(node).relabeled = true;
    fields(node).source = fields(original).source;
    node.metadata() = original.metadata();
    for (const Value* input : original.inputs()) append_input(node, input_for(input, graph));
    for (size_t index = 0; index < original.attributes().size(); ++index) {
      copy_attribute(original.attributes()[index], fields(original).attribute_sources[index], node);
    }
    for (const Value* output : original.outputs()) {
      append_output(node, output == nullptr ? nullptr : &copy_value(*output, graph));
    }
    return node;
  }

  void copy_attribute(const Attribute& original, std::string_view source, Node& node) {
    const bool is_bound = call_ != nullptr && !original.reference.empty();
    const Attribute* given = is_bound ? argument(original.reference) : &original;
    if (given == nullptr) return;
    Attribute copy{original.name, given->value, given->reference};
    // References inside a graph that the caller passes are the caller's own.
    const Node* call = std::exchange(call_, is_bound ? nullptr : call_);
    if (auto* graph = std::get_if<Graph*>(&copy.value)) *graph = &copy_subgraph(**graph, node);
    if (auto* graphs = std::get_if<std::vector<Graph*>>(&copy.value)) {
      for (Graph*& graph : *graphs) graph = &copy_subgraph(*graph, node);
    }
    call_ = call;
    append_attribute(node, std::move(copy), is_bound ? std::string_view() : source);
  }

  /// What the call passes under `name`, else the default, else null.
  [[nodiscard]] const Attribute* argument(const std::string& name) const {
    if (const Attribute* passed = call_->find_attribute(name)) return passed;
    const auto declared = std::ranges::find(function_->attributes, name, &Attribute::name);
    const bool has_default =
        declared != function_->attributes.end() && !std::holds_alternative<std::monostate>(declared->value);
    return has_default ? &*declared : nullptr;
  }

  Graph& copy_subgraph(const Graph& original, Node& parent) {
    Graph& graph = target_.new_graph(fields(parent).graph, original.name());
    for (const Value* input : original.inputs()) {
      Value& copy = copy_value(*input, graph);
      append_graph_input(graph, copy);
      if (input->initializer()) copy.set_initializer(input->initializer());
    }
    copy_content(original, graph, nullptr);
    for (const Value* output : original.outputs()) append_graph_output(graph, output_for(*output, graph));
    return graph;
  }

  void keep_sources_of(const Graph& body) {
    for (const auto& owner : fields(body).store->source_owners) {
      if (std::ranges::count(target_.source_owners, owner) == 0) target_.source_owners.push_back(owner);
    }
  }

  Store& target_;
  bool renames_;
  const Node* call_ = nullptr;
  const Function* function_ = nullptr;
  std::unordered_map<const Value*, Value*> copies_;
  std::unordered_map<const Value*, Value*> omitted_;
};

void require_arity(const Node& call, std::string_view what, size_t given, size_t most) {
  if (given > most) throw Error(call.place(), fmt::format("it has {} {}, but its function has {}", given, what, most));
}

}  // namespace
}  // namespace detail

Model Model::expand(const Node& call) const {
  const Function* function = find_function(call);
  if (function == nullptr) throw Error(call.place(), "the model defines no such function");
  const Graph& body = function->body->graph();
  detail::require_arity(call, "inputs", call.inputs().size(), body.inputs().size());
  detail::require_arity(call, "outputs", call.outputs().size(), body.outputs().size());

  Model expansion(function->body->opsets(), ir_version());
  expansion.store_->scope = detail::scrambled(detail::fields(call).scope + call.id() + 1);
  expansion.store_->root_scope = detail::fields(call.graph()).store->root_scope;
  expansion.store_->limits = store_->limits;
  expansion.store_->functions = store_->functions;
  Graph& graph = expansion.graph();
  detail::fields(graph).name = function->name;
  detail::BodyCopier copier(*expansion.store_, false);
  copier.bind_attributes(call, *function);
  for (size_t index = 0; index < body.inputs().size(); ++index) {
    Value& input = copier.copy_value(*body.inputs()[index], graph);
    detail::append_graph_input(graph, input);
    if (call.input(index) == nullptr) copier.omit(*body.inputs()[index], &input);
  }
  for (const Value* captured : call.captures()) detail::append_graph_input(graph, copier.copy_value(*captured, graph));
  copier.copy_content(body, graph, nullptr);
  for (const Value* output : body.outputs()) detail::append_graph_output(graph, copier.output_for(*output, graph));
  return expansion;
}

const Model& Model::body_of(const Node& call) const {
  detail::Store& store = *detail::fields(call.graph()).store;
  const std::lock_guard lock(store.bodies_mutex);
  if (std::exchange(store.has_stale_bodies, false)) store.bodies.clear();
  auto body = store.bodies.find(call.id());
  if (body == store.bodies.end()) {
    body = store.bodies.emplace(call.id(), expand(call)).first;
    body->second.store_->caller = &call;
  }
  return body->second;
}

const Node* Model::caller() const { return store_->caller; }

std::vector<const Value*> Graph::inline_graph(const Graph& body, std::span<const Value* const> arguments,
                                              const Node& before) {
  if (&before.graph() != this || before.is_removed()) throw Error(before.place(), "the node is not in this graph");
  if (&body == this) throw Error("a graph cannot be inlined into itself");
  detail::require_arity(before, "inputs", arguments.size(), body.inputs().size());
  detail::BodyCopier copier(*fields_.store, true);
  for (size_t index = 0; index < body.inputs().size(); ++index) {
    const Value& input = *body.inputs()[index];
    Value* argument = index < arguments.size() ? detail::resolve(*this, arguments[index]) : nullptr;
    if (argument == nullptr && input.initializer()) {
      copier.copy_value(input, *this).set_initializer(input.initializer());
    } else {
      copier.map(input, argument);
    }
  }
  for (Node* node : copier.copy_content(body, *this, fields_.store->nodes[before.id()])) {
    // Runtimes refuse two nodes of one name.
    node->set_name(before.name().empty() || node->name().empty() ? "" : before.name() + "/" + node->name());
    // The names of a function's dimensions mean nothing outside it.
    if (&body.model() == &model()) continue;
    for (Value* output : detail::fields(*node).outputs) {
      if (output != nullptr) detail::fields(*output).type = {};
    }
  }
  std::vector<const Value*> outputs;
  for (const Value* output : body.outputs()) outputs.push_back(&copier.output_for(*output, *this));
  return outputs;
}

}  // namespace onnxray
