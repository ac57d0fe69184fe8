// A host that loads the plugin, and analyzes and runs a model that uses its operator.

#include <onnxray/results/shapes.h>
#include <onnxray/session.h>

#include <iostream>

using namespace onnxray;

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("usage: scaled_linear_host PLUGIN MODEL");
  Registry registry = Registry::standard();
  registry.load_plugin(argv[1]);
  const Session session(registry, Model::load(argv[2]));

  Analyses analyses(registry, session.model());
  const Value& y = *session.model().graph().find("Y");
  std::cout << "Y is " << analyses.get<Shapes>().type(y).to_string() << '\n';

  const Outputs outputs = session.run({
      {"X", Tensor::of<float>({1, 4}, {1, 2, 3, -4})},
      {"W", Tensor::of<float>({4, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1})},
      {"B", Tensor::of<float>({3}, {10, 20, 30})},
  });
  std::cout << "Y =";
  for (const float number : outputs["Y"].tensor().data<float>()) std::cout << ' ' << number;
  std::cout << '\n';
} catch (const Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
