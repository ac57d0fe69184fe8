#include "diff/numbering.h"

#include <algorithm>
#include <bit>

#include "onnxray/execution/concrete.h"
#include "onnxray/flow/walk.h"
#include "onnxray/stop.h"

namespace onnxray::terms {
namespace {

/// A folded constant may be this much larger than its operands, and all together may take the second.
constexpr int64_t most_bytes_added = int64_t{1} << 24;
constexpr int64_t most_bytes_folded = int64_t{1} << 29;

}  // namespace

const Inferred* Numbering::inferred(const Value& value) const {
  return subject_.shapes != nullptr && depth_ == 0 ? &(*subject_.shapes)[value] : nullptr;
}

void Numbering::define(const Dim& symbol, const Dim& size) {
  if (sizes_.emplace(symbol, size).second) defined_.push_back(symbol);
}

bool Numbering::is_known(const Dim& size) const {
  return size.is_integer() || (!size.is_unknown() && std::ranges::all_of(size.symbols(), [&](const Dim& symbol) {
           return sizes_.contains(symbol);
         }));
}

Dim Numbering::translated(const Dim& size) const {
  if (size.is_integer() || size.is_unknown()) return size;
  return table.canonical(size.substitute([&](const Dim& symbol) {
    if (const auto known = sizes_.find(symbol); known != sizes_.end()) return known->second;
    return subject_.owns_facts ? symbol : Dim::symbol(std::string(1, '\0') + symbol.to_string(), {});
  }));
}

std::optional<Shape> Numbering::proved_shape(const Value& value, bool may_be_new) const {
  const Inferred* proved = inferred(value);
  if (proved == nullptr || !proved->type.is_tensor() || !proved->type.shape) return std::nullopt;
  Shape shape = *proved->type.shape;
  for (Dim& size : shape) {
    if (!may_be_new && !is_known(size)) return std::nullopt;
    size = translated(size);
    if (size.is_unknown()) return std::nullopt;
  }
  return shape;
}

ElementType Numbering::proved_type(const Value& value) const {
  const Inferred* proved = inferred(value);
  return proved != nullptr && proved->type.is_tensor() ? proved->type.element_type : ElementType::Unknown;
}

Term Numbering::opaque(size_t id, const Value& value) { return {{id}, proved_type(value), proved_shape(value, true)}; }

void Numbering::learn_sizes(const Value& value) {
  const Inferred* proved = inferred(value);
  if (proved == nullptr || !proved->type.is_tensor() || !proved->type.shape) return;
  const Shape& shape = *proved->type.shape;
  const std::optional<Shape>& shared = terms_[value].shape;
  for (size_t axis = 0; shared && shared->size() == shape.size() && axis < shape.size(); ++axis) {
    if (shape[axis].is_symbol()) define(shape[axis], (*shared)[axis]);
  }
}

bool Numbering::may_round(const Node& node) const {
  const auto is_free = [&](const Value* output) {
    return output == nullptr ||
           (proved_type(*output) == ElementType::Float && !rounding_->reaches_discontinuity(*output));
  };
  return rounding_ != nullptr && node.graph().model().caller() == nullptr &&
         std::ranges::all_of(node.outputs(), is_free);
}

// What constants and input sizes can get wrong is among the requirements, and a float is wrong only as a size.
void Numbering::applies(const Node& node, size_t id) {
  const auto is_harmless = [&](const Value* input) {
    if (input == nullptr) return true;
    const Term& term = terms_[*input];
    return term.content || is_floating(term.element_type) || term.element_type == ElementType::Bool;
  };
  const auto is_sized = [&](const Value* output) { return output == nullptr || proved_shape(*output, false); };
  const bool is_safe = subject_.registry.find_operator(node) != nullptr && !node.has_subgraphs() &&
                       std::ranges::all_of(node.inputs(), is_harmless) && std::ranges::all_of(node.outputs(), is_sized);
  applied.emplace(table.number(Key("applied").add(id).add(scope_)), is_safe ? nullptr : &node);
}

// An input of a subgraph is known by its position and its depth, so bodies that do the same get one number.
void Numbering::add_body(Key& key, const Graph& body) {
  std::vector<Term> inputs;
  for (const Value* input : body.inputs()) {
    Key parameter("parameter");
    parameter.add(depth_).add(std::ssize(inputs));
    if (input->initializer()) parameter.add(table.identity(table.constant(input->initializer())));
    inputs.push_back({{table.number(parameter)}});
  }
  ++depth_;
  const std::vector<Term> outputs = enter(body, inputs);
  --depth_;
  key.add(std::ssize(inputs)).add(std::ssize(outputs));
  for (const Term& output : outputs) key.add(table.identity(output));
}

/// Whether the inputs of its node alone decide if it runs.
bool Numbering::is_branch(const Graph& graph) const {
  const Node& owner = *graph.parent();
  const Operator* definition = subject_.registry.find_operator(owner);
  if (depth_ != 0 || !graph.inputs().empty() || definition == nullptr || !definition->border) return false;
  return definition->is_deterministic(owner) &&
         std::ranges::all_of(border_of(subject_.registry, owner).conditions,
                             [&](const Value* one) { return std::ranges::count(owner.inputs(), one) != 0; });
}

void Numbering::add_branch(Key& key, const Graph& branch, std::string_view attribute) {
  const Node& owner = *branch.parent();
  Key conditions("branch");
  conditions.add(scope_).add(owner.domain()).add(owner.op_type()).add(attribute);
  for_each_present(owner.inputs(), [&](const Value& input) { conditions.add(table.identity(terms_[input])); });
  const size_t outer = std::exchange(scope_, 1 + table.number(conditions));
  const size_t defined_before = defined_.size();
  key.add("branch").add(branch.outputs().size());
  for (const Term& output : enter(branch, {})) key.add(table.identity(output));
  for (; defined_.size() > defined_before; defined_.pop_back()) sizes_.erase(defined_.back());
  scope_ = outer;
}

void Numbering::add(Key& key, const AttributeValue& value) {
  const auto add_one = [&]<class T>(const T& one) {
    if constexpr (std::is_same_v<T, float>) {
      key.add(std::bit_cast<int32_t>(one));
    } else if constexpr (std::is_same_v<T, TensorPtr>) {
      key.add(table.identity(table.constant(one)));
    } else if constexpr (std::is_same_v<T, Type>) {
      key.add(one.to_string());
    } else if constexpr (std::is_same_v<T, Graph*>) {
      add_body(key, *one);
    } else if constexpr (!std::is_same_v<T, std::monostate>) {
      key.add(one);
    }
  };
  key.add(value.index());
  std::visit(
      [&]<class T>(const T& held) {
        if constexpr (std::ranges::range<T> && !std::is_same_v<T, std::string>) {
          key.add(std::ssize(held));
          for (const auto& item : held) add_one(item);
        } else {
          add_one(held);
        }
      },
      value);
}

std::string Numbering::signature(const Node& node, const Operator* definition) {
  std::map<std::string_view, const AttributeValue*> attributes;
  for (const Attribute& attribute : node.attributes()) attributes.emplace(attribute.name, &attribute.value);
  for (const Attribute& attribute : definition != nullptr ? std::span(definition->attributes) : node.attributes()) {
    if (attribute.value.index() != 0) attributes.emplace(attribute.name, &attribute.value);
  }
  std::string name = node.domain().empty() ? node.op_type() : node.domain() + ':' + node.op_type();
  if (attributes.empty()) return name;
  Key key(name);
  for (const auto& [attribute, value] : attributes) {
    const auto* graph = std::get_if<Graph*>(value);
    if (graph != nullptr && is_branch(**graph)) {
      add_branch(key.add(attribute), **graph, attribute);
    } else {
      add(key.add(attribute), *value);
    }
  }
  return key.text();
}

Key Numbering::key_of(const Node& node, const Operator* definition) {
  Key key("node");
  key.add(signature(node, definition)).add(node.overload()).add(node.opset()).add(depth_).add(scope_);
  std::span<const Value* const> inputs = node.inputs();
  while (!inputs.empty() && inputs.back() == nullptr && !node.has_subgraphs()) inputs = inputs.first(inputs.size() - 1);
  key.add(std::ssize(inputs));
  for (const Value* input : inputs) key.add(input != nullptr ? int64_t{1} + table.identity(terms_[*input]) : 0);
  for (const Value* output : node.outputs()) key.add(output != nullptr);
  return key;
}

Numbering::Outputs Numbering::from_inference(const Node& node) {
  std::vector<Term> outputs(node.outputs().size());
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    const Inferred* proved = inferred(*output);
    if (proved == nullptr) return std::nullopt;
    if (proved->content) {
      outputs[output->output_index()] = table.constant(proved->content);
      continue;
    }
    const ElementType type = proved->type.element_type;
    const std::optional<Sizes> shape = proved->elements.empty() ? std::nullopt : execution::extents_of(proved->type);
    if (!shape || (!is_integer(type) && type != ElementType::Bool)) return std::nullopt;
    std::vector<Dim> elements;
    for (const Fraction& element : proved->elements) {
      if (!is_known(element.numerator) || element.denominator != 1) return std::nullopt;
      if (elements.emplace_back(translated(element.numerator)).is_unknown()) return std::nullopt;
    }
    outputs[output->output_index()] = table.sizes(type, *shape, std::move(elements));
  }
  return outputs;
}

Numbering::Outputs Numbering::by_folding(const Node& node, const Operator& definition) {
  const auto is_at_hand = [&](const Value* input) { return input == nullptr || terms_[*input].content; };
  if (!std::ranges::all_of(node.inputs(), is_at_hand) || !definition.kernel || node.has_subgraphs())
    return std::nullopt;
  const size_t id = table.number(key_of(node, &definition).add("folded"));
  if (const auto known = table.results.find(id); known != table.results.end()) return known->second;
  int64_t read = 0;
  for_each_present(node.inputs(), [&](const Value& input) {
    read += byte_size(terms_[input].element_type, terms_[input].content->size());
  });
  if (read > most_bytes_added && table.folded_bytes + read > most_bytes_folded) return std::nullopt;
  std::vector<Datum> operands;
  for (const Value* input : node.inputs())
    operands.push_back(input != nullptr ? Datum(terms_[*input].content->load()) : Datum());

  std::vector<Term> outputs(node.outputs().size());
  try {
    const std::vector<Type> types = output_types(node, definition, operands);
    Dim bytes;
    for_each_present(node.outputs(), [&](const Value& output) { bytes += types[output.output_index()].byte_size(); });
    if (!bytes.is_integer() || bytes.integer() > read + most_bytes_added ||
        table.folded_bytes + bytes.integer() > most_bytes_folded || rule_gives_up(node, definition, operands)) {
      return std::nullopt;
    }
    table.folded_bytes += bytes.integer();
    const std::vector<Datum> data = evaluate(node, definition, operands);
    for_each_present(node.outputs(), [&](const Value& output) {
      outputs[output.output_index()] = table.constant(StoredTensor::of(data[output.output_index()].tensor()));
    });
  } catch (const Error&) {
    // It fails whenever it runs, though it may be in a branch that never does.
    applied.emplace(table.number(Key("fails").add(id)), &node);
    return std::nullopt;
  }
  return table.results[id] = outputs;
}

Numbering::Outputs Numbering::by_rule(const Node& node, const Operator& definition) {
  const Terms::Value* rule = definition.trait<Terms>(node.opset());
  if (rule == nullptr) return std::nullopt;
  TermContext context(node, definition, *this, may_round(node));
  try {
    (*rule)(context);
  } catch (const GiveUp&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // a run says what is wrong with the node
  }
  if (!context.is_complete()) return std::nullopt;
  std::vector<Term> outputs;
  outputs.reserve(context.outputs_.size());
  for (std::optional<Term>& output : context.outputs_) outputs.push_back(std::move(output).value_or(Term()));
  return outputs;
}

Numbering::Outputs Numbering::as_view(const Node& node, const Operator& definition) {
  std::vector<Term> outputs(node.outputs().size());
  for (const Value* output : node.outputs()) {
    if (output == nullptr) continue;
    const std::optional<size_t> input = definition.viewed_input(node, output->output_index());
    if (!input && output->output_index() > 0 && !output->is_used()) {
      outputs[output->output_index()] = {{table.new_number()}};
      continue;
    }
    std::optional<Shape> shape = input ? proved_shape(*output, false) : std::nullopt;
    if (!shape) return std::nullopt;
    const Term& source = terms_[*node.input(*input)];
    if (source.element_type == ElementType::Unknown || source.element_type != proved_type(*output)) return std::nullopt;
    outputs[output->output_index()] = TermContext::reshaped(source, std::move(*shape));
  }
  return outputs;
}

std::vector<Term> Numbering::as_function(const Node& node, const Operator* definition) {
  Key key = key_of(node, definition);
  // Two samplers in one model are unlike, but the first of one model is like the first of the other.
  if (definition == nullptr || !definition->is_deterministic(node)) key.add("draw").add(draws_[table.number(key)]++);
  const size_t id = table.number(key);
  applies(node, id);
  const auto [entry, is_new] = table.results.try_emplace(id, node.outputs().size());
  for (size_t index = 0; is_new && index < node.outputs().size(); ++index) {
    if (node.output(index) != nullptr) entry->second[index] = opaque(table.new_number(), *node.output(index));
  }
  return entry->second;
}

std::vector<Term> Numbering::outputs_of(const Node& node) {
  const Model& model = node.graph().model();
  if (model.find_function(node) != nullptr) {
    std::vector<Term> arguments;
    for (const Value* argument : arguments_of(node))
      arguments.push_back(argument != nullptr ? terms_[*argument] : Term{{table.number(Key("omitted"))}});
    return enter(model.body_of(node).graph(), arguments);
  }
  const Operator* definition = subject_.registry.find_operator(node);
  if (definition == nullptr) return as_function(node, nullptr);
  Outputs outputs = from_inference(node);
  if (!outputs && definition->is_deterministic(node)) outputs = by_folding(node, *definition);
  if (!outputs) outputs = by_rule(node, *definition);
  if (!outputs) outputs = as_view(node, *definition);
  if (!outputs) return as_function(node, definition);
  // Inference may know the only shape with which the node can succeed, though data must still name it. Sizes that
  // follow from the inputs' are covered by the requirements, but not such axes.
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (node.input(index) == nullptr) continue;
    const Term& term = terms_[*node.input(index)];
    const bool has_open_sizes = definition->size_inputs.contains(index) && table.sizes_row(term.source.id) == nullptr;
    if (!term.content && (has_open_sizes || definition->axes_inputs.contains(index)))
      applies(node, table.number(key_of(node, definition)));
  }
  return std::move(*outputs);
}

std::vector<Term> Numbering::enter(const Graph& graph, std::span<const Term> inputs) {
  if (depth_ == 0) scopes.emplace_back(&graph, scope_);
  for (size_t index = 0; index < inputs.size(); ++index) terms_[*graph.inputs()[index]] = inputs[index];
  for (const Value* weight : graph.initializers()) {
    if (!weight->is_input() || (weight->is_fixed_initializer() && graph.parent() == nullptr))
      terms_[*weight] = table.constant(weight->initializer());
  }
  for (const Node* node : graph.nodes()) {
    check_stop();
    std::vector<Term> outputs = outputs_of(*node);
    for_each_present(node->outputs(), [&](const Value& output) {
      terms_[output] = std::move(outputs.at(output.output_index()));
      learn_sizes(output);
    });
  }
  std::vector<Term> outputs;
  for (const Value* output : graph.outputs()) outputs.push_back(terms_[*output]);
  return outputs;
}

}  // namespace onnxray::terms
