#include "onnxray/rewrite/decomposition.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include "onnxray/execution/interpreter.h"
#include "onnxray/operator_body.h"
#include "onnxray/opkit/fusions.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"

namespace onnxray::decomposition_test {
namespace {

using rewrites::Decomposition;
using rewrites::NodeEditor;

Registry with_vendor() {
  static const Registry loaded = Registry::standard();
  Registry registry = loaded.clone();
  const auto unary = [&](const char* name) {
    return registry.op("vendor", name).inputs(1).outputs(1).continuous({0}).shape([](ShapeContext& node) {
      node.set_output(0, node.input(0).inferred().type);
    });
  };
  unary("Square").with<Decomposition>([](NodeEditor& edit) {
    edit.replace({edit.make("Mul", {edit.input(0), edit.input(0)})});
  });
  unary("Endless").with<Decomposition>([](NodeEditor& edit) { edit.replace({edit.make_like({edit.input(0)})}); });
  unary("Wide").with<Decomposition>([](NodeEditor& edit) {
    const ElementType type = edit.type(edit.input(0));
    rewrites::require(type != ElementType::Double, "");
    const Value* result = edit.make_like({edit.cast(edit.input(0), type, ElementType::Double)});
    edit.replace({edit.cast(result, ElementType::Double, type)});
  });
  unary("Order").with<Decomposition>([](NodeEditor& edit) {
    const auto best = edit.make_outputs(2, "TopK", {edit.input(0), edit.constant(rewrites::Integers{2})});
    edit.replace({edit.cast(best[1], ElementType::Int64, ElementType::Float)});
  });
  const OperatorBodies bodies(registry, parse_functions(R"(
      <domain: "vendor", opset_import: ["" : 21]> Centered (x) => (y) {
        axes = Constant <value_ints = [-1]> () mean = ReduceMean(x, axes) y = Sub(x, mean) })"));
  bodies.define(registry.op("vendor", "Centered"), bodies.functions()[0]);
  return registry;
}

/// The model as a backend with these kernels would run it.
Model lowered(const std::string& nodes, const std::set<std::string>& kernels, int opset = 21) {
  Registry registry = with_vendor();
  registry.rewrite("lower").runs_last().run([&](RewriteContext& context) {
    rewrites::decompose(context,
                        [&](const Node& node, const ShapeInference&) { return kernels.contains(node.op_type()); });
  });
  Model model = parse_model(
      fmt::format(R"(<opset_import: ["" : {}, "vendor" : 1]> g (float[n, 2] x) => (y) {{ {} }})", opset, nodes));
  fusion::rewrite_for_backend(registry, model, {}, {"lower"});
  return model;
}

std::string operators_in(const Model& model) {
  std::vector<std::string> names;
  for (const Node* node : model.graph().nodes()) names.push_back(node->op_type());
  return fmt::format("{}", fmt::join(names, " "));
}

std::vector<float> result_of(const Model& model) {
  const Registry registry = with_vendor();
  const std::vector<Datum> inputs = {Tensor::of<float>({1, 2}, {-3, 5})};
  return execution::Interpreter(registry, model).run(inputs)[0].tensor().to_vector<float>();
}

TEST_CASE("a backend gets a plugin's decomposition, only if it lacks the operator") {
  const Model model = lowered("y = vendor.Square(x)", {"Mul"});
  CHECK(operators_in(model) == "Mul");
  CHECK(result_of(model) == std::vector<float>{9, 25});
  CHECK(operators_in(lowered("y = vendor.Square(x)", {"Mul", "Square"})) == "Square");
  CHECK(result_of(lowered("y = vendor.Order(x)", {"TopK", "Cast"})) == std::vector<float>{1, 0});
}

TEST_CASE("parts are decomposed in turn") {
  const Model model = lowered("y = Relu(x)", {"Mul", "Min"});
  CHECK(operators_in(model) == "Mul Neg Min Mul");  // the Neg of the constant is the host's job
  CHECK(result_of(model) == std::vector<float>{0, 5});
}

TEST_CASE("a node like the edited one is of its domain") {
  Registry registry = with_vendor();
  registry.rewrite("widen").runs_last().run([](RewriteContext& context) {
    rewrites::decompose(context, [](const Node& node, const ShapeInference& shapes) {
      return node.op_type() == "Cast" || shapes.type(*node.input(0)).element_type == ElementType::Double;
    });
  });
  Model model = parse_model(R"(<opset_import: ["" : 21, "vendor" : 1]> g (float[2] x) => (y) { y = vendor.Wide(x) })");
  rewrite_model(registry, model, {"widen"});
  REQUIRE(operators_in(model) == "Cast Wide Cast");
  CHECK(model.graph().nodes()[1]->domain() == "vendor");
}

TEST_CASE("a node stays unless all of its parts have kernels") {
  CHECK(operators_in(lowered("a = Mish(x) y = vendor.Square(a)", {"Mul", "Tanh"})) == "Mish Mul");
  CHECK(operators_in(lowered("a = vendor.Endless(x) y = vendor.Square(a)", {"Mul"})) == "Endless Mul");
}

TEST_CASE("a node stays if other rounding would reach a discontinuity") {
  CHECK(operators_in(lowered("y = Softsign(x)", {"Abs", "Add", "Div"})) == "Abs Add Div");
  CHECK(operators_in(lowered("a = Softsign(x) y = Floor(a)", {"Abs", "Add", "Div", "Floor"})) == "Softsign Floor");
}

TEST_CASE("a body is a decomposition, in any opset") {
  for (const int opset : {11, 13, 21, 23}) {
    const Model model = lowered("y = vendor.Centered(x)", {"ReduceMean", "Sub"}, opset);
    CHECK(operators_in(model).ends_with("ReduceMean Sub"));
    CHECK(result_of(model) == std::vector<float>{-4, 4});
  }
}

}  // namespace
}  // namespace onnxray::decomposition_test
