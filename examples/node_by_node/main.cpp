// A host gives an operator of its own domain a shape rule, as a lambda, and infers one node at a time.

#include <onnxray/inference.h>
#include <onnxray/registry.h>
#include <onnxray/shape_context.h>

#include <iostream>

using namespace onnxray;

int main() try {
  Registry registry = Registry::standard();
  if (!registry.has_shape_rule("com.example", "PairUp")) {
    registry.op("com.example", "PairUp").inputs(1).outputs(1).shape([](ShapeContext& node) {
      const Operand x = node.input(0).with_rank(2);
      node.require(divisible(x[0], 2), "the rows must come in pairs");
      node.set_output(0, x.element_type(), {floor_div(x[0], 2), 2 * x[1]});
    });
  }
  for (const std::string& key : registry.operator_keys()) {
    if (key.starts_with("com.example:")) std::cout << "registered " << key << '\n';
  }

  Model model({{"", 21}, {"com.example", 1}});
  Graph& graph = model.graph();
  const Value& x = graph.add_input("X");
  graph.add_node({"com.example", "PairUp"}, {x}, {"pairs"});
  graph.add_node("Transpose", {"pairs"}, {"Y"});
  graph.add_output("Y");

  ShapeInference shapes(registry, model);
  shapes.seed(x, Type::tensor(ElementType::Float, Shape{Dim::symbol("rows"), 4}));
  for (const Node* node : graph.nodes()) {
    shapes.infer(*node);
    std::cout << node->output(0)->name() << " is " << shapes.type(*node->output(0)).to_string() << '\n';
  }
} catch (const Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
