// Builds a small model, and runs it at two sizes over the program's own memory.

#include <onnxray/session.h>

#include <iostream>

using namespace onnxray;

/// Y = Relu(X @ W). `Session::from_path` would take a file.
static Model make_model() {
  Model model;
  Graph& graph = model.graph();
  graph.add_input("X", Type::tensor(ElementType::Float, Shape{Dim::symbol("batch"), 2}));
  graph.add_initializer("W", Tensor::of<float>({2, 1}, {1, -1}));
  graph.add_node("MatMul", {"X", "W"}, {"difference"});
  graph.add_node("Relu", {"difference"}, {"Y"});
  graph.add_output("Y");
  return model;
}

int main() try {
  const Session session(Registry::standard(), make_model());
  for (const std::vector<float>& rows : {std::vector<float>{5, 2}, {1, 4, 9, 2}}) {
    const auto batch = static_cast<int64_t>(rows.size() / 2);
    const Outputs outputs = session.run({{"X", Tensor::borrow<float>({batch, 2}, rows)}});
    std::cout << "Y =";
    for (const float number : outputs["Y"].tensor().data<float>()) std::cout << ' ' << number;
    std::cout << '\n';
  }
} catch (const Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
