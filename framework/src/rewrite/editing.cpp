#include "onnxray/rewrite/editing.h"

#include <algorithm>

namespace onnxray::rewrites {
namespace {

constexpr int64_t first_ir_with_plain_initializers = 4;
constexpr int first_opset_with_any_constant = 9;

bool is_used(const Value* value) { return value != nullptr && value->is_used(); }

void add_sources(const Node& node, std::vector<const Node*>& sources) {
  for (const Value* input : node.inputs()) {
    if (input != nullptr) sources.push_back(input->producer());
  }
  for (const Value* captured : node.captures()) sources.push_back(captured->producer());
}

void remove_dead_among(Model& model, std::vector<const Node*> candidates) {
  while (!candidates.empty()) {
    const Node* node = candidates.back();
    candidates.pop_back();
    if (node == nullptr || node->is_removed() || node->outputs().empty()) continue;
    if (std::ranges::any_of(node->outputs(), is_used)) continue;
    add_sources(*node, candidates);
    model.edit(node->graph()).remove(*node);
  }
}

/// Whether the producer of `equal` can compute `output` in its place.
bool can_take_over(const Value& output, const Value& equal) {
  return equal.producer() != nullptr && &equal.graph() == &output.graph() && !equal.is_output();
}

}  // namespace

std::vector<const Node*> all_nodes(const Model& model) {
  std::vector<const Node*> nodes;
  const std::vector<const Graph*> graphs = model.graphs();
  for (auto graph = graphs.rbegin(); graph != graphs.rend(); ++graph) {
    nodes.insert(nodes.end(), (*graph)->nodes().begin(), (*graph)->nodes().end());
  }
  return nodes;
}

void for_each_node(RewriteContext& context, const std::function<bool(Node&)>& rewrite) {
  for (const Node* node : all_nodes(context.model())) {
    if (!node->is_removed() && rewrite(context.model().edit(*node))) context.count_change();
  }
}

void remove_if_dead(Model& model, const Node* node) { remove_dead_among(model, {node}); }

void allow_initializers(Model& model) {
  if (model.ir_version() >= first_ir_with_plain_initializers) return;
  for (const Graph* graph : model.graphs()) model.edit(*graph).fix_initializers();
  model.set_ir_version(first_ir_with_plain_initializers);
}

const Value& add_constant(Model& model, const Node& user, std::string_view role, Tensor tensor) {
  allow_initializers(model);
  const std::string name = model.fresh_name(user.output(0)->name() + "_" + std::string(role));
  return model.edit(user.graph()).add_initializer(name, std::move(tensor));
}

const Value& add_integers(Model& model, const Node& user, std::string_view role, const Integers& integers) {
  return add_constant(model, user, role, Tensor::of({std::ssize(integers)}, integers));
}

Tensor tensor_of_reals(ElementType type, Sizes shape, const std::vector<double>& reals) {
  Tensor tensor(type, std::move(shape));
  tensor.assign(reals);
  return tensor;
}

void become(Model& model, const Node& node, const OpName& op, const std::vector<ValueRef>& inputs,
            std::vector<Attribute> attributes) {
  std::vector<const Node*> sources;
  add_sources(node, sources);
  model.edit(node).become(op, inputs, std::move(attributes));
  remove_dead_among(model, std::move(sources));
}

void redirect(Model& model, const Node& node, size_t index, const Value& input) {
  const Value* old = node.input(index);
  model.edit(node).set_input(index, input);
  if (old != nullptr) remove_if_dead(model, old->producer());
}

bool can_bypass(const RewriteContext& context, const Node& node) {
  const auto is_output = [](const Value* output) { return output != nullptr && output->is_output(); };
  return std::ranges::none_of(node.outputs(), is_output) || !context.model().opsets().contains("") ||
         can_write(context, "Identity");
}

bool bypass(const RewriteContext& context, const Node& node, std::vector<const Value*> equals) {
  Model& model = context.model();
  const Value* first = node.output(0);
  const bool is_plain = node.outputs().size() == 1 && node.op_type() == "Identity" && node.input(0) == equals[0];
  if (is_plain && first != nullptr && first->is_output() && !can_take_over(*first, *equals[0])) return false;
  if (!can_bypass(context, node)) return false;

  for (size_t index = 0; index < node.outputs().size(); ++index) {
    const Value* output = node.output(index);
    if (!is_used(output)) continue;
    const Value* equal = equals.at(index);
    if (!output->is_output()) {
      model.edit(*output).replace_uses_with(*equal);
    } else if (can_take_over(*output, *equal)) {
      model.edit(*equal).replace_uses_with(*output);
      model.edit(*equal->producer()).take_output(equal->output_index(), *output);
      std::ranges::replace(equals, equal, output);
    } else {
      model.edit(node.graph()).add_node("Identity", {equal}, {}, {}, &node).take_output(0, *output);
    }
  }
  std::vector<const Node*> sources;
  add_sources(node, sources);
  model.edit(node.graph()).remove(node);
  remove_dead_among(model, std::move(sources));
  return true;
}

bool replace_with_constants(const RewriteContext& context, const Node& node, const std::vector<TensorPtr>& contents) {
  Model& model = context.model();
  // Runtimes differ on a subgraph that returns an initializer, so a Constant gives such an output.
  const auto needs_node = [&](const Value* output) {
    return output != nullptr && output->is_output() && node.graph().parent() != nullptr;
  };
  if (std::ranges::any_of(node.outputs(), needs_node) &&
      (node.op_type() == "Constant" || !can_write(context, "Constant") ||
       opset_for(context, "Constant") < first_opset_with_any_constant)) {
    return false;
  }
  allow_initializers(model);
  for (size_t index = 0; index < node.outputs().size(); ++index) {
    const Value* output = node.output(index);
    if (needs_node(output)) {
      model.edit(node.graph())
          .add_node("Constant", {}, {}, {{"value", contents[index]}}, &node)
          .take_output(0, *output);
    } else if (is_used(output)) {
      model.edit(*output).set_initializer(contents[index]);
    }
  }
  remove_if_dead(model, &node);
  return true;
}

}  // namespace onnxray::rewrites
