// Builds a model of six nodes through the API and prints what each of the five analyses finds.
// With an argument, it also writes the annotated model there.

#include <onnxray/registry.h>
#include <onnxray/results/constants.h>
#include <onnxray/results/inplace.h>
#include <onnxray/results/releases.h>
#include <onnxray/results/shape_tags.h>
#include <onnxray/results/shapes.h>

#include <iostream>

using namespace onnxray;

static Model build_model() {
  Model model({{"", 18}}, /*ir_version=*/8);
  Graph& graph = model.graph();
  graph.add_input("X", Type::tensor(ElementType::Float, Shape{3, 4}));
  graph.add_initializer("W", Tensor::of<float>({4}, {1, 2, 3, 4}));
  graph.add_node("Constant", {}, {"two"}, {{"value_float", 2.0F}});
  graph.add_node("Mul", {"W", "two"}, {"const_prod"});
  graph.add_node("Add", {"X", "const_prod"}, {"added"});
  graph.add_node("Relu", {"added"}, {"relu_out"});
  graph.add_node("Shape", {"X"}, {"x_shape"});
  graph.add_node("Reshape", {"relu_out", "x_shape"}, {"Z"});
  graph.add_output("Z");
  return model;
}

static void print_values(const char* label, std::span<const Value* const> values) {
  for (const Value* value : values) std::cout << "  " << label << ' ' << value->name() << '\n';
}

int main(int argc, char** argv) try {
  const Registry registry = Registry::standard();
  Model model = build_model();

  Analyses analyses(registry, model);
  const auto& shapes = analyses.get<Shapes>();
  const auto& tags = analyses.get<ShapeTags>();
  const auto& constants = analyses.get<Constants>();
  const auto& releases = analyses.get<Releases>();
  const auto& in_place = analyses.get<InPlace>();

  for (const Node* node : model.graph().nodes()) {
    const Value& output = *node->output(0);
    std::cout << output.name() << " = " << node->op_type() << ": " << shapes.type(output).to_string() << ", "
              << name_of(tags[output]) << (constants[output] ? ", constant\n" : "\n");
    print_values("releases", releases.release_after[*node]);
    print_values("last reads", releases.not_used_after[*node]);
    if (const auto& reuse = in_place[*node]) std::cout << "  overwrites " << node->input(reuse->input)->name() << '\n';
  }

  if (argc > 1) {
    analyses.annotate(model);
    model.save(argv[1]);
  }
} catch (const Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
