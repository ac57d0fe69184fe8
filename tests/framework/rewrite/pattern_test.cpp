#include "onnxray/pattern.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "onnxray/kernel_context.h"
#include "onnxray/pipeline.h"
#include "onnxray/session.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"

namespace onnxray::pattern_test {
namespace {

/// Equals each text that has this part.
struct Contains {
  explicit Contains(const char* part) : part(part) {}
  const char* part;
  friend bool operator==(const std::string& text, Contains wanted) {
    return text.find(wanted.part) != std::string::npos;
  }
};

Registry standard() {
  static const Registry loaded = Registry::standard();
  return loaded.clone();
}

Model model_with(const std::string& nodes, int opset = 21, const std::string& outputs = "y") {
  return parse_model(fmt::format(
      R"(<opset_import: ["" : {}]> g (float[n, 2] x, float[2] v, bool c) => ({})
         <float[2, 2] w = {{1, 2, 3, 4}}, float[2] b = {{-5, 5}}, float tenth = {{0.1}}, float two = {{2}},
          float[1, 1, 1] deep_two = {{2}}, int64[1] last = {{-1}}> {{ {} }})",
      opset, outputs, nodes));
}

std::string operators_of(const Model& model) {
  std::vector<std::string> names;
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) names.push_back(node->op_type());
  }
  return fmt::format("{}", fmt::join(names, " "));
}

/// The operators that are left or, if nothing matched, the nearest miss.
std::string outcome(const Registry& registry, Model model) {
  const RewriteReport::Line line = rewrite_model(registry, model, {"p"}, {}, {"p"}).lines.at(0);
  return line.changes != 0 || line.misses.empty() ? operators_of(model) : line.misses[0].message;
}

std::string outcome(const char* match, const char* replacement, Model model, const char* condition = "1 == 1") {
  Registry registry = standard();
  registry.pattern("p", match, replacement).where(condition);
  return outcome(registry, std::move(model));
}

std::string dense(Model model) {
  Registry registry = standard();
  registry.pattern("p", "Relu(Add(MatMul(x, w), b))", "vendor.Dense(x, w, b)")
      .where(rank("w") == 2 && dim("w", -1) > 1 && is_constant("w"));
  return outcome(registry, std::move(model));
}

std::vector<float> result_of(const Registry& registry, Model model, SessionOptions options = {}) {
  const Inputs inputs = {{"x", Tensor::of<float>({1, 2}, {1, 2})},
                         {"v", Tensor::of<float>({2}, {3, 4})},
                         {"c", Tensor::of<bool>({}, {true})}};
  return Session(registry, std::move(model), std::move(options)).run(inputs)["y"].tensor().to_vector<float>();
}

void redefine_as_increment(Registry& registry, const char* name) {
  registry.replace_op("", name)
      .inputs(1, 2)
      .outputs(1)
      .typed_like(0)
      .deterministic()
      .continuous(Positions::all())
      .shape([](ShapeContext& node) { node.set_shape(0, node.input(0).shape()); })
      .kernel([](KernelContext& node) {
        auto numbers = node.input(0).to_vector<double>();
        for (double& number : numbers) number += 1;
        node.output(0).assign(numbers);
      });
}

const std::string layer = "p = MatMul(x, w) s = Add(p, b) y = Relu(s)";

}  // namespace

TEST_CASE("a formula matches commutative operands in any order, and others in theirs") {
  CHECK(dense(model_with(layer)) == "Dense");
  CHECK(dense(model_with("p = MatMul(x, w) s = Add(b, p) y = Relu(s)")) == "Dense");
  CHECK(outcome("Sub(Neg(a), b)", "vendor.F(a, b)", model_with("n = Neg(x) y = Sub(b, n)")) ==
        R"("b" is not the result of Neg)");
  CHECK(outcome("Sum(Neg(a), Abs(b), c)", "vendor.F(a, b, c)", model_with("n = Neg(x) m = Abs(x) y = Sum(v, m, n)")) ==
        "F");
  // A condition that fails sends the matcher on to the other order.
  CHECK(outcome("Mul(a, k)", "vendor.F(a)", model_with("y = Mul(b, x)"), "is_constant(k)") == "F");

  Registry registry = standard();
  registry.op("vendor", "Join").inputs(2).outputs(1).typed_like(0).with<Commutative>(true);
  registry.pattern("p", "vendor.Join(Neg(a), b)", "Sub(b, a)");
  CHECK(outcome(registry, model_with("n = Neg(x) y = vendor.Join(v, n)")) == "Sub");
}

TEST_CASE("a name stands for one value, and alternatives are tried in turn") {
  const char* square = "s = Pow(a, 2) | Mul(a, a); Sqrt(s)";
  CHECK(outcome(square, "Abs(a)", model_with("s = Pow(x, two) y = Sqrt(s)")) == "Abs");
  CHECK(outcome(square, "Abs(a)", model_with("s = Mul(x, x) y = Sqrt(s)")) == "Abs");
  CHECK(outcome("Mul(a, a)", "Pow(a, 2)", model_with("y = Mul(x, v)")) == R"(a would be both "x" and "v")");
  CHECK(outcome("m = Neg(a); Relu(m) | m", "vendor.F(a)", model_with("m = Neg(x) y = Relu(m)")) == "F");
  CHECK(outcome("Clip(a, low?, high?)", "vendor.F(a, low, high)", model_with("y = Clip(x, , two)")) == "F");
  CHECK(outcome("Clip(a)", "vendor.F(a)", model_with("y = Clip(x, two)")) ==
        "node 0 (Clip) has more inputs than the formula");
}

TEST_CASE("a number matches a constant that holds it and adds no axis") {
  CHECK(outcome("Mul(a, 0.1)", "vendor.F(a)", model_with("y = Mul(tenth, x)")) == "F");
  CHECK(outcome("Div(a, 0.1001)", "vendor.F(a)", model_with("y = Div(x, tenth)")) ==
        R"("tenth" is not the constant 0.1001)");
  CHECK(outcome("Div(a, 2)", "vendor.F(a)", model_with("y = Div(x, deep_two)")) ==
        R"("deep_two" is not the constant 2)");
  CHECK(outcome("ReduceSum(a, [-1])", "vendor.F(a)", model_with("y = ReduceSum(x, last)")) == "F");
}

TEST_CASE("an attribute that the formula does not mention must have its default") {
  const auto leaky = [](const char* match, const char* attributes) {
    return outcome(match, "vendor.F(a)", model_with(fmt::format("y = LeakyRelu {} (x)", attributes)));
  };
  CHECK(leaky("LeakyRelu(a)", "<alpha = 0.01>") == "F");
  CHECK(leaky("LeakyRelu(a)", "<alpha = 0.5>") ==
        R"(node 0 (LeakyRelu) has the attribute "alpha", which the formula does not mention)");
  CHECK(leaky("LeakyRelu<...>(a)", "<alpha = 0.5>") == "F");
  CHECK(leaky("LeakyRelu<alpha=0.01>(a)", "") == "F");
  CHECK(leaky("LeakyRelu<alpha=0.5>(a)", "") == "node 0 (LeakyRelu) does not have alpha=0.5");
}

TEST_CASE("values that others need are not fused away") {
  CHECK(dense(model_with(layer + " z = Neg(p)", 21, "y, z")) == R"("p" is also read by node 3 (Neg))");
  CHECK(dense(model_with(layer, 21, "y, s")) == R"("s" is an output of a graph)");
  const std::string branches =
      " z = If <then_branch = t () => (a) { a = Neg(s) }, else_branch = e () => (d) { d = Neg(x) }> (c)";
  CHECK(dense(model_with(layer + branches, 21, "y, z")) ==
        Contains(R"("s" is also read by node 0 (Neg) in then_branch)"));
  CHECK(outcome("Abs(shared Neg(a))", "Abs(a)", model_with("n = Neg(x) y = Abs(n)", 21, "y, n")) == "Neg Abs");
  CHECK(outcome("Abs(shared RandomNormalLike(a))", "vendor.F(a)",
                model_with("n = RandomNormalLike(x) y = Abs(n)", 21, "y, n")) == R"("n" is an output of a graph)");
  CHECK(outcome("Dropout(a)", "Identity(a)", model_with("y, mask = Dropout(x)")) ==
        "node 0 (Dropout) has more than one output");
}

TEST_CASE("a pattern works in subgraphs, on captured values, and moves no work into them") {
  const char* choice =
      "y = If <then_branch = t () => (a) {{ {} a = Relu(s) }}, else_branch = e () => (d) {{ d = Neg(x) }}> (c)";
  const std::string sum = "p = MatMul(x, w) s = Add(p, b) ";
  CHECK(dense(model_with(fmt::format(fmt::runtime(choice), sum))) == "If Dense Neg");
  CHECK(dense(model_with(sum + fmt::format(fmt::runtime(choice), ""))) == R"("s" is computed in an outer graph)");
}

TEST_CASE("rounding in front of a discontinuity changes only for an exact pattern") {
  const Model model = model_with("n = Neg(x) a = Abs(n) y = Floor(a)");
  CHECK(outcome("Abs(Neg(a))", "Abs(a)", model.clone()) == Contains("reaches a discontinuity"));
  Registry registry = standard();
  registry.pattern("p", "Abs(Neg(a))", "Abs(a)").exact();
  CHECK(outcome(registry, model.clone()) == "Abs Floor");
}

TEST_CASE("a condition holds only if it is proved") {
  const auto where = [](const char* condition) {
    return outcome("y = Gemm<alpha=scale>(a, k, z?)", "vendor.F(a)", model_with("y = Gemm <alpha = 0.1> (x, w)"),
                   condition);
  };
  for (const char* condition :
       {"shape(y) == shape(a)[:-1] + [2]", "size(a) % 2 == 0 and size(a) // 2 == shape(y)[0]", "shape(a)[0] + 1 > 0",
        "scale == 0.1 and scale * 2 < 1 / 4", "is_absent(z) or rank(z) == 1", "type(k) != 'double' and opset >= 21",
        "shape(k) != [2, 3] and shape(k) != [2]"}) {
    CHECK_MESSAGE(where(condition) == "F", condition);
  }
  for (const char* condition : {"shape(a)[0] == 1", "shape(a)[0] != 1", "shape(a) != [1, 2]", "rank(z) != 1",
                                "shape(a)[2] != 0", "is_constant(a)", "size(k) % 0 == 0", "value(k) != 1"}) {
    CHECK_MESSAGE(where(condition) == Contains("is not proved"), condition);
  }
  CHECK(where("rank(a) == 2 and shape(a)[0] >= 1") == "shape(a)[0] >= 1 is not proved; shape(a)[0] is n");
}

TEST_CASE("a replacement is written only where the model's opsets have it") {
  CHECK(outcome("Erf(a)", "Gelu(a)", model_with("y = Erf(x)", 19)) ==
        "Gelu is not in the model's opset, or was redefined");
  CHECK(outcome("Abs(a)", "ReduceMax(a, [0])", model_with("y = Abs(x)", 13)) ==
        "ReduceMax takes other inputs in the model's opset");
  CHECK(outcome("Abs(a)", "ReduceMax<axes=[0]>(a)", model_with("y = Abs(x)")) ==
        "ReduceMax takes other attributes in the model's opset");
  Registry registry = standard();
  registry.pattern("p", "Erf(a)", "Gelu(a) | com.microsoft.Gelu(a)");
  for (const int opset : {19, 20}) {
    Model model = model_with("y = Erf(x)", opset);
    rewrite_model(registry, model, {"p"});
    CHECK(model.graph().nodes()[0]->domain() == (opset == 19 ? "com.microsoft" : ""));
    CHECK(model.opsets().contains("com.microsoft") == (opset == 19));
  }
}

TEST_CASE("a replacement has constants, attributes and what callbacks give, and a session applies it") {
  Registry registry = standard();
  registry
      .pattern("p", "Add(LeakyRelu<alpha=slope>(a), k)",
               "n = Neg(a); Add(Mul(LeakyRelu<alpha=2 * slope>(n), 3), Mul(n, $k))")
      .where([](Match& match) {
        const auto numbers = rewrites::constant_reals(match.context(), match["k"]);
        if (numbers) match.give("k", rewrites::tensor_of_reals(ElementType::Float, {}, {numbers->back()}));
        return numbers || match.refuse("k is data");
      });
  const std::string leaky = "r = LeakyRelu <alpha = 0.25> (x) ";
  CHECK(outcome(registry, model_with(leaky + "y = Add(r, b)")) == "Neg LeakyRelu Mul Mul Add");
  CHECK(outcome(registry, model_with(leaky + "y = Add(r, v)")) == "k is data");
  CHECK(result_of(registry, model_with(leaky + "y = Add(r, b)")) == std::vector<float>{-4, 7});
  CHECK(result_of(registry, model_with(leaky + "y = Add(r, b)"), {.rewrites = {"p"}}) == std::vector<float>{-6.5, -13});
  CHECK(outcome("Neg(Neg(a))", "a", model_with("m = Neg(x) n = Neg(m) y = Abs(n)")) == "Abs");
}

TEST_CASE("a mistake in a text is an error with its column") {
  const auto mistake = [](const std::string& match, const char* replacement = "Abs(a)",
                          const char* condition = "1 == 1") {
    try {
      return outcome(match.c_str(), replacement, model_with("y = Neg(x)"), condition);
    } catch (const Error& error) {
      return error.diagnostic().message;
    }
  };
  CHECK(mistake("Neg(a") == R"x(column 6 of the formula: expected "," or ")")x");
  CHECK(mistake("a") == "column 1 of the formula: expected an operator");
  CHECK(mistake("m = Abs(a);\n Neg(a)") == R"(column 5 of the formula: nothing uses "m")");
  CHECK(mistake("m = Abs(a);\n Neg(m) x") == "line 2, column 9 of the formula: expected the end");
  CHECK(mistake("m = Abs(m); Neg(m)") == R"(column 1 of the formula: "m" is in use already)");
  CHECK(mistake("Neg(Rleu(a))") == Contains(R"(column 5 of the formula: there is no "Rleu"; did you mean)"));
  CHECK(mistake("Neg(a, b)") == "column 8 of the formula: Neg does not have that many inputs");
  CHECK(mistake("Neg(a)", "Abs(aa)") == R"(column 5 of the replacement: the formula has no "aa"; did you mean "a"?)");
  CHECK(mistake("Neg(a)", "Elu<alhpa=1>(a)") ==
        Contains(R"(column 5 of the replacement: Elu has no attribute "alhpa")"));
  CHECK(mistake("Neg(a)", "Add(a, $k)") == R"(column 8 of the replacement: no condition gave "$k")");
  CHECK(mistake("Neg(a)", "Abs(a)", "rnak(a) == 2") ==
        Contains(R"(column 1 of the condition: there is no function "rnak")"));
  CHECK(mistake("Neg(a)", "Abs(a)", "a == 2") == R"(column 1 of the condition: "a" is a value, not an attribute)");
  CHECK(mistake("Neg(a)", "Abs(a)", "type(a) == 'float") == "column 12 of the condition: the quotes are not closed");
  CHECK(mistake(std::string(100'000, '(')) == Contains("more than 500 terms"));
  // Each beginning of a right text is right too, or is refused.
  const std::string text = "m = shared Pad<mode='edge', pads=[1, -1], ...>(a, _?, ...); Mul(m | 0.5e1, (Neg(m)))";
  for (size_t length = 0; length < text.size(); ++length)
    CHECK(mistake(text.substr(0, length)) == Contains(" of the "));
}

TEST_CASE("the graph is checked after each rewrite, and the error names it") {
  const auto after = [](const std::function<void(Model&, Node&, Node&)>& edit) {
    Registry registry = standard();
    registry.rewrite("p").runs_last().run([&](RewriteContext& context) {
      Model& model = context.model();
      edit(model, model.edit(*model.graph().nodes()[0]), model.edit(*model.graph().nodes()[1]));
    });
    try {
      return outcome(registry, model_with(R"(a = Neg(x) d = Abs(a)
          y = If <then_branch = t () => (e) { e = Add(d, x) }, else_branch = f () => (g) { g = Exp(x) }> (c))",
                                          19));
    } catch (const Error& error) {
      CHECK(error.diagnostic().place == R"(rewrite "p" of the plugin "host")");
      return error.diagnostic().message;
    }
  };
  CHECK(after([](Model&, Node& first, Node& second) { first.set_input(0, second.output(0)); }) ==
        Contains("a cycle of 2 nodes"));
  CHECK(after([](Model&, Node& first, Node&) {
          first.become({"vendor", "F"}, {"x"});
        }) == R"(it broke the graph at node 0 (F): the model does not import its domain "vendor")");
  CHECK(after([](Model&, Node& first, Node&) { first.become("Gelu", {"x"}); }) ==
        Contains("opset 19 does not have it"));
  CHECK(after([](Model&, Node&, Node& second) { second.output(0)->rename("e"); }) == Contains(R"("e" is hidden)"));
  CHECK(after([](Model& model, Node&, Node& second) {
          second.set_input(0, model.graph().add_node("Sin", {"a"}, {"late"}).output(0));
        }) == "Neg Sin Abs If Add Exp");
}

TEST_CASE("no rewrite reads or writes a redefined operator as the standard one") {
  struct Case {
    const char* redefined;
    std::string nodes;
    const char* usual;
    const char* left;
  };
  const std::string root = "r = Sqrt(v) i = Reciprocal(r) y = Mul(x, i)";
  for (const auto& [redefined, nodes, usual, left] : std::vector<Case>{
           {"Div", root, "Sqrt Div", "Sqrt Reciprocal Mul"},
           {"Reciprocal", root, "Sqrt Div", "Sqrt Reciprocal Mul"},
           {"Neg", root + " z = Neg(x)", "Sqrt Div", "Sqrt Div"},
           {"Gemm", layer, "Gemm Relu", "MatMul Add Relu"},
           {"Identity", "y = Dropout(x)", "Identity", "Dropout"},
           {"Reshape", "u = Unsqueeze(v, last) y = Flatten <axis = 0> (u)", "Reshape", "Unsqueeze Flatten"}}) {
    Registry registry = standard();
    Model model = model_with(nodes);
    Pipeline().prepare(registry, model);
    CHECK(operators_of(model) == usual);
    redefine_as_increment(registry, redefined);
    model = model_with(nodes);
    Pipeline().prepare(registry, model);
    CHECK(operators_of(model) == left);
  }
}

}  // namespace onnxray::pattern_test
