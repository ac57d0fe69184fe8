// Each converted node is replaced by one with new outputs. The old values stay, as Casts of those, where still needed.

#include <algorithm>
#include <unordered_map>

#include "float16/steps.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/editing.h"
#include "onnxray/stop.h"

namespace onnxray::float16 {
namespace {

Attribute cast_to(ElementType type) { return {"to", static_cast<int64_t>(type)}; }

class Converter {
 public:
  explicit Converter(RewriteContext& context) : context_(context), model_(context.model()) {}

  void convert_node(const Node& node, const Operands& operands) {
    check_stop();
    std::vector<ValueRef> inputs(node.inputs().begin(), node.inputs().end());
    for (const size_t index : operands.inputs) inputs[index] = narrow(*node.input(index), node);
    const std::vector<const Value*> outputs(node.outputs().begin(), node.outputs().end());
    std::vector<std::string> names;
    names.reserve(outputs.size());
    for (const Value* output : outputs) names.push_back(output != nullptr ? narrow_name(*output) : "");

    Graph& graph = model_.edit(node.graph());
    Node& twin = graph.add_node({node.domain(), node.op_type(), node.overload()}, inputs, names,
                                {node.attributes().begin(), node.attributes().end()}, &node);
    twin.set_name(node.name());
    for (const auto& [key, text] : node.metadata().entries()) twin.metadata().set(key, text);
    if (!operands.outputs.empty() && rewrites::is_op(context_, &node, "Cast"))
      twin.set_attribute("to", cast_to(ElementType::Float16).value);
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Value* output = outputs[index];
      if (std::ranges::count(operands.outputs, output) == 0) {
        if (output != nullptr) twin.take_output(index, *output);
        continue;
      }
      narrow_[output] = twin.output(index);
      Node& cast =
          graph.add_node("Cast", {twin.output(index)}, {narrow_name(*output)}, {cast_to(ElementType::Float)}, &node);
      cast.take_output(0, *output);
      widenings_.push_back(&cast);
    }
    graph.remove(node);
    context_.count_change();
  }

  /// Stores it in float16 alone, with a Cast for the nodes that stay float32.
  void convert_weight(const Value& weight) {
    const auto first = std::ranges::min_element(
        weight.uses(), {}, [&](const onnxray::Use& use) { return holder_in(weight.graph(), *use.node).index(); });
    if (first == weight.uses().end()) return;
    const Node& before = holder_in(weight.graph(), *first->node);
    const Value& stored = narrow(weight, before);
    const Node& cast = model_.edit(weight.graph())
                           .add_node("Cast", {stored}, {model_.fresh_name(weight.name() + "_float32")},
                                     {cast_to(ElementType::Float)}, &before);
    model_.edit(weight).replace_uses_with(*cast.output(0));
    context_.count_change();
  }

  void remove_unused() {
    for (const Node* cast : widenings_) {
      const std::vector uses(cast->output(0)->uses().begin(), cast->output(0)->uses().end());
      for (const auto& [reader, index] : uses) {
        if (takes_either(context_.registry(), *reader, index)) reader->set_input(index, cast->input(0));
      }
      if (!cast->output(0)->is_used()) model_.edit(cast->graph()).remove(*cast);
    }
    for (const Value* constant : constants_) {
      if (constant->is_used()) continue;
      Graph& graph = model_.edit(constant->graph());
      constant->producer() != nullptr ? graph.remove(*constant->producer()) : graph.remove(*constant);
    }
    for (const Graph* graph : model_.graphs()) model_.edit(*graph).sort();
  }

 private:
  /// The node itself, or the one around it that is in `graph`.
  static const Node& holder_in(const Graph& graph, const Node& node) {
    return &node.graph() == &graph ? node : holder_in(graph, *node.graph().parent());
  }
  std::string narrow_name(const Value& value) { return model_.fresh_name(value.name() + "_float16"); }

  const Value& narrow(const Value& value, const Node& reader) {
    const Value*& twin = narrow_[&value];
    if (twin != nullptr) return *twin;
    Graph& graph = model_.edit(value.graph());
    if (const TensorPtr stored = rewrites::stored_constant(context_, &value)) {
      Tensor tensor(ElementType::Float16, stored->shape());
      tensor.assign(stored->load().to_vector<float>());
      rewrites::allow_initializers(model_);
      twin = &graph.add_initializer(narrow_name(value), std::move(tensor));
      constants_.push_back(&value);
    } else {
      twin = graph
                 .add_node("Cast", {value}, {narrow_name(value)}, {cast_to(ElementType::Float16)},
                           &holder_in(graph, reader))
                 .output(0);
    }
    return *twin;
  }

  RewriteContext& context_;
  Model& model_;
  std::unordered_map<const Value*, const Value*> narrow_;
  std::vector<const Node*> widenings_;
  std::vector<const Value*> constants_;
};

}  // namespace

void convert(RewriteContext& context, const Safety& safety, const NodeMap<bool>& chosen) {
  std::vector<const Node*> nodes;
  std::vector<const Value*> weights;
  for (const Graph* graph : context.model().graphs()) {
    std::ranges::copy_if(graph->nodes(), std::back_inserter(nodes), [&](const Node* node) { return chosen[*node]; });
    for_each_defined(*graph, [&](const Value& value) {
      if (safety.values[value] && is_weight(context, value) && !value.is_output()) weights.push_back(&value);
    });
  }
  Converter converter(context);
  for (const Node* node : nodes) converter.convert_node(*node, *safety.nodes[*node]);
  for (const Value* weight : weights) converter.convert_weight(*weight);
  converter.remove_unused();
}

}  // namespace onnxray::float16
