// An operator file, and perhaps a model that uses it. The rules for shapes, costs and dependences then run.

#include "support/harness.h"
#include "support/models.h"
#include "support/scratch_file.h"

namespace onnxray::fuzz {
namespace {

Model one_node(const Operator& op) {
  Model model({{op.domain, std::max(op.opsets.first, 1)}});
  std::vector<ValueRef> inputs;
  for (size_t i = 0; i < std::max(op.min_inputs, std::min<size_t>(op.max_inputs, 3)); ++i) {
    const Shape shape = i < 2 ? Shape{Dim::symbol("n"), 4} : Shape{4};
    inputs.emplace_back(model.graph().add_input(model.fresh_name("x"), Type::tensor(ElementType::Float, shape)));
  }
  std::vector<std::string> outputs(std::max(op.min_outputs, std::min<size_t>(op.max_outputs, 2)));
  for (std::string& name : outputs) name = model.fresh_name("y");
  model.graph().add_node({op.domain, op.name}, inputs, outputs);
  for (const std::string& name : outputs) model.graph().add_output(name);
  return model;
}

void use_operators(std::string_view text, std::string_view model_bytes) {
  const std::string name = "operator.yaml";
  const std::string path = scratch_file(name, text);
  if (text.find("body") == std::string_view::npos) Registry().load_operator_file(path);  // spares most a slow copy
  Registry registry = standard_registry().clone();
  registry.load_operator_file(path);
  const auto use = [&](Model model) {
    analyze_fully(registry, model);
    prepared(registry, model, {.target = "wonnx"}, false);  // which puts a body in place of its node
  };
  if (!model_bytes.empty()) return use(Model::from_bytes(model_bytes));
  for (const Operator* op : registry.operators()) {
    if (op->plugin == name) accepts([&] { use(one_node(*op)); });
  }
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry();  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  accepts([&] { std::apply(use_operators, two_parts(as_text(data, size))); });
  return 0;
}
