#include "support/model_mutation.h"

#include <algorithm>
#include <cstring>

#include "support/dice.h"
#include "support/harness.h"

namespace onnxray::fuzz {
namespace {

constexpr int64_t most_stored_elements = 2000;

class Mutation {
 public:
  Mutation(Model& model, Dice& dice) : model_(model), dice_(dice) {}

  void apply() {
    const Graph& graph = *dice_.pick(model_.graphs());
    if (graph.nodes().empty()) return;
    Node& node = model_.edit(*dice_.pick(graph.nodes()));
    const size_t way = dice_.below(20);
    if (way < 7) return change_attribute(node);
    if (way < 16) return change_input(node);
    if (way == 16) return rewire(node);
    if (way == 17) return model_.set_opset(node.domain(), 1 + static_cast<int>(dice_.below(28)));
    if (way == 18) return change_outputs(node);
    add_reader(node);
  }

 private:
  AttributeValue changed(const AttributeValue& old) {
    if (std::holds_alternative<int64_t>(old)) return dice_.integer();
    if (std::holds_alternative<float>(old)) return dice_.real();
    if (std::holds_alternative<std::string>(old)) return dice_.word();
    if (const auto* tensor = std::get_if<TensorPtr>(&old)) return StoredTensor::of(changed(**tensor));
    if (const auto* list = std::get_if<std::vector<int64_t>>(&old))
      return dice_.changed(*list, [&] { return dice_.integer(); });
    if (const auto* list = std::get_if<std::vector<float>>(&old))
      return dice_.changed(*list, [&] { return dice_.real(); });
    if (const auto* list = std::get_if<std::vector<std::string>>(&old))
      return dice_.changed(*list, [&] { return dice_.word(); });
    return dice_.attribute();
  }

  Tensor changed(const StoredTensor& old) {
    if (old.size() > most_stored_elements || dice_.one_in(8)) return dice_.tensor(dice_.element_type(), dice_.sizes());
    if (dice_.one_in(8)) return dice_.tensor(dice_.element_type(), old.shape());
    if (old.size() == 0 || dice_.one_in(4)) {
      return dice_.tensor(old.element_type(), dice_.changed(old.shape(), [&] { return int64_t(dice_.below(4)); }));
    }
    Tensor tensor = old.load().clone();
    tensor.copy_from(dice_.tensor(old.element_type(), {}), 0, static_cast<int64_t>(dice_.below(old.size())), 1);
    return tensor;
  }

  Type changed(Type type) {
    if (!type.is_tensor() || dice_.one_in(6)) return Type::tensor(dice_.element_type(), type.shape);
    if (dice_.one_in(20)) return dice_.one_in(2) ? Type::sequence(type) : Type::tensor(type.element_type);
    type.shape = dice_.changed(type.shape.value_or(Shape()), [&] {
      return dice_.one_in(4) ? Dim::symbol(dice_.one_in(2) ? "n" : "m") : Dim(dice_.integer() & Interval::no_high);
    });
    if (!type.shape->empty() && dice_.one_in(4)) (*type.shape)[dice_.below(type.shape->size())] = 0;
    return type;
  }

  void change_attribute(Node& node) {
    std::vector<Attribute> known(node.attributes().begin(), node.attributes().end());
    const Operator* definition = standard_registry().find_operator(node);
    if (definition != nullptr && (known.empty() || dice_.one_in(2))) known = definition->attributes;
    if (known.empty()) return change_input(node);
    const Attribute& attribute = dice_.pick(known);
    if (dice_.one_in(12)) return node.remove_attribute(attribute.name);
    const Attribute* present = node.find_attribute(attribute.name);
    node.set_attribute(attribute.name, changed(present != nullptr ? present->value : attribute.value));
  }

  void change_input(Node& node) {
    const size_t index = dice_.below(node.inputs().size() + (node.inputs().empty() || dice_.one_in(8) ? 2 : 0));
    Value* input = node.input(index);
    if (input != nullptr && input->initializer()) {
      input->set_initializer(StoredTensor::of(changed(*input->initializer())));
    } else if (input != nullptr && input->is_input() && !dice_.one_in(6)) {
      input->declare_type(changed(input->declared_type()));
    } else {
      const Type type = input != nullptr ? input->declared_type() : Type();
      Tensor tensor = dice_.tensor(type.is_tensor() ? type.element_type : dice_.element_type(), sizes_like(type));
      node.set_input(index, model_.graph().add_initializer(model_.fresh_name("w"), std::move(tensor)));
    }
  }

  Sizes sizes_like(const Type& type) {
    if (!type.shape || type.shape->size() > 5) return dice_.sizes();
    Sizes sizes;
    for (const Dim& dim : *type.shape) sizes.push_back(dim.is_integer() ? std::min<int64_t>(dim.integer(), 8) : 2);
    return sizes;
  }

  const Value* any_value(const Node& node) {
    const Node& other = *node.graph().nodes()[dice_.below(node.index() + 1)];
    const auto values = &other != &node && dice_.one_in(2) ? other.outputs() : other.inputs();
    return values.empty() ? nullptr : dice_.pick(values);
  }

  void rewire(Node& node) {
    node.set_input(dice_.below(node.inputs().size() + 1), dice_.one_in(3) ? nullptr : any_value(node));
  }

  /// A copy of the node, with some outputs omitted or added.
  void change_outputs(const Node& node) {
    std::vector<std::string> outputs(1 + dice_.below(node.outputs().size() + 2));
    for (std::string& name : outputs) name = dice_.one_in(3) ? "" : model_.fresh_name("o");
    if (!node.subgraphs().empty()) return;
    add(node.graph(), {node.domain(), node.op_type()}, {node.inputs().begin(), node.inputs().end()}, outputs,
        {node.attributes().begin(), node.attributes().end()});
  }

  void add_reader(const Node& node) {
    static const std::vector<const Operator*> operators = standard_registry().operators();
    const Operator& op = *dice_.pick(operators);
    if (!model_.opsets().contains(op.domain)) model_.set_opset(op.domain, std::max(op.opsets.first, 1));
    std::vector<ValueRef> inputs = {node.output(0)};
    while (inputs.size() < op.min_inputs) inputs.emplace_back(any_value(node));
    add(node.graph(), {op.domain, op.name}, inputs, {model_.fresh_name("o")}, {});
  }

  void add(const Graph& graph, const OpName& op, const std::vector<ValueRef>& inputs,
           const std::vector<std::string>& outputs, std::vector<Attribute> attributes) {
    const Node& added = model_.edit(graph).add_node(op, inputs, outputs, std::move(attributes));
    if (graph.parent() == nullptr && added.output(0) != nullptr) model_.graph().add_output(added.output(0));
  }

  Model& model_;
  Dice& dice_;
};

}  // namespace

size_t mutate_model(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::string bytes;
  accepts([&] {
    Dice dice(seed);
    Model model = Model::from_bytes(as_text(data, size));
    for (size_t count = 1 + dice.below(2); count > 0; --count) accepts([&] { Mutation(model, dice).apply(); });
    bytes = model.to_bytes();
  });
  if (bytes.size() > max_size) return 0;
  std::copy(bytes.begin(), bytes.end(), data);
  return bytes.size();
}

}  // namespace onnxray::fuzz
