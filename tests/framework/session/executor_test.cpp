#include <doctest/doctest.h>

#include "onnxray/execution/engine.h"
#include "onnxray/plugin.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

using doctest::Contains;
using Numbers = std::vector<float>;

Tensor row(const Numbers& numbers) { return Tensor::of<float>({std::ssize(numbers)}, numbers); }
Tensor truth(bool holds) { return Tensor::of<bool>({}, {holds}); }
Tensor count(int64_t number) { return Tensor::of<int64_t>({}, {number}); }
Numbers first_output(const Session& session, const Inputs& inputs) {
  return session.run(inputs)[0].tensor().to_vector<float>();
}

TEST_CASE("a kernel makes its state once for each node") {
  Registry registry = Registry::standard();
  int made = 0;
  registry.op("my", "AddSum")
      .typed_like(0)
      .shape([](ShapeContext& node) { node.set_shape(0, {1}); })
      .kernel([&](KernelContext& node) {
        const auto sum = [&] { return ++made, node.input(1).data<float>()[0] + node.input(1).data<float>()[1]; };
        node.output(0).assign(Numbers{node.input(0).item<float>() + node.state_of({1}, sum)});
      });
  const Session session(registry, parse_model(R"(
    g (float[1] X, float[2] V) => (Y) <float[2] W = {1, 2}> {
      minus = Neg(W)
      a = my.AddSum(X, W)  b = my.AddSum(a, minus)  Y = my.AddSum(b, V)
    })"));
  CHECK(first_output(session, {{"X", row({10})}, {"V", row({5, 6})}}) == Numbers{21});
  CHECK(first_output(session, {{"X", row({20})}, {"V", row({7, 8})}}) == Numbers{35});
  CHECK(made == 2 + 2);
}

TEST_CASE("a kernel is held to the bounds of its shape rule") {
  Registry registry = Registry::standard();
  registry.op("my", "Keep")
      .shape([](ShapeContext& node) {
        const Dim kept = node.data_dependent(node.input(0)[0]);
        for (const size_t i : {0, 1}) node.set_output(i, ElementType::Float, {kept});
      })
      .kernel([](KernelContext& node) {
        for (const size_t i : {0, 1}) (void)node.output(i, {static_cast<int64_t>(node.input(0).data<float>()[i])});
      });
  for (const char* backend : {"cpu", "reference"}) {
    const Session session(registry, parse_model("g (float[n] X) => (A, B) { A, B = my.Keep(X) }"),
                          {.backend = backend});
    CHECK(first_output(session, {{"X", row({2, 2, 0})}}).size() == 2);
    CHECK_THROWS_WITH_AS((void)session.run({{"X", row({4, 4, 0})}}), Contains("axis 0 is at most 3"), Error);
    CHECK_THROWS_WITH_AS((void)session.run({{"X", row({1, 2, 0})}}), Contains("as long as another"), Error);
  }
}

TEST_CASE("what a branch requires of the sizes counts only when it is taken") {
  const Session session(Registry::standard(), parse_model(R"(
    g (bool c, float[n] X, float[m] Z) => (Y) {
      Y = If(c) <then_branch = t () => (a) { dot = MatMul(X, Z)  a = Add(Z, dot) },
                 else_branch = e () => (b) { b = Neg(Z) }>
    })"));
  CHECK(first_output(session, {{"c", truth(true)}, {"X", row({1, 2})}, {"Z", row({3, 4})}}) == Numbers{14, 15});
  CHECK(first_output(session, {{"c", truth(false)}, {"X", row({1})}, {"Z", row({3, 4})}}) == Numbers{-3, -4});
  CHECK_THROWS_WITH_AS((void)session.run({{"c", truth(true)}, {"X", row({1})}, {"Z", row({3, 4})}}), Contains("MatMul"),
                       Error);
}

// Y has 1, 3, 7, ... times X, and each item is made in the body's arena.
constexpr std::string_view collecting_loop = R"(
  g (int64 trips, float[n] X) => (Y) {
    empty = SequenceEmpty()
    last, all = Loop(trips, , X, empty) <body = b (int64 i, bool go, x, items) => (more, next, longer) {
      more = Identity(go)
      negated = Neg(x)
      item = Neg(negated)
      longer = SequenceInsert(items, item)
      twice = local.Twice(item)
      next = Add(twice, X)
    }>
    Y = ConcatFromSequence <axis = 0> (all)
  }
  <domain: "local", opset_import: ["" : 21]>
  Twice (x) => (y) { a = Neg(x)  b = Add(a, a)  y = Neg(b) })";

TEST_CASE("what a body hands on outlasts its iteration") {
  for (const char* backend : {"cpu", "reference"}) {
    const Session session(Registry::standard(), parse_model(collecting_loop), {.backend = backend});
    CHECK(first_output(session, {{"trips", count(3)}, {"X", row({1, 2})}}) == Numbers{1, 2, 3, 6, 7, 14});
  }
}

/// Runs Neg, and refuses Abs.
class NegEngine final : public execution::Engine {
 public:
  explicit NegEngine(int& calls) : calls_(calls) {}

  execution::Step step_for(const Node& node) override {
    if (node.op_type() == "Abs") return {.refusal = "it has no Abs"};
    if (node.op_type() != "Neg") return {};
    return {.run = [this](const execution::Call& call) {
      ++calls_;
      for (int64_t i = 0; i < call.output().size; ++i) call.output().as()[i] = -call.input(0).as()[i];
    }};
  }

 private:
  int& calls_;
};

TEST_CASE("a backend's steps run in subgraphs and calls, and the rest falls back") {
  Registry registry = Registry::standard();
  int calls = 0;
  registry.backend("neg").load([&](BackendContext& context) {
    return execution::load(context, {.engine = [&](const auto&) { return std::make_unique<NegEngine>(calls); }});
  });
  const Session session(registry, parse_model(collecting_loop), {.backend = "neg"});
  CHECK(first_output(session, {{"trips", count(3)}, {"X", row({1})}}) == Numbers{1, 3, 7});
  CHECK(calls == 3 * 4);

  const Model refused = parse_model(R"(
    g (float[1] X) => (Y) { Y = local.Size(X) }
    <domain: "local", opset_import: ["" : 21]>
    Size (x) => (y) { y = Abs(x) })");
  const Session::Verdict verdict = Session::check(registry, refused, {.backend = "neg"});
  REQUIRE(verdict.refusals.size() == 1);
  CHECK(verdict.refusals[0].to_string().find("(Size): in the function, node 0 (Abs): it has no") != std::string::npos);
  CHECK_THROWS_WITH_AS(Session(registry, refused.clone(), {.backend = "neg"}), Contains("it has no Abs"), Error);
  const Session lenient(registry, refused.clone(), {.backend = "neg", .fallback = true});
  CHECK(first_output(lenient, {{"X", row({-2})}}) == Numbers{2});
  CHECK(lenient.warnings().size() == 1);
}

TEST_CASE("a backend gets whole parts, in subgraphs and calls too") {
  Registry registry = Registry::standard();
  std::vector<std::string> parts;
  registry.backend("parts")
      .takes([](const Node& node, const Shapes&) { return node.op_type() == "Neg" || node.op_type() == "Add"; })
      .compile([&](const Model& part) -> PartKernel {
        parts.push_back(std::to_string(part.graph().nodes().size()) + " nodes of " +
                        part.graph().inputs()[0]->declared_type().to_string());
        return [&part, session = std::make_shared<Session>(Registry::standard(), part.clone())](auto inputs) {
          Inputs named;
          for (size_t i = 0; i < inputs.size(); ++i) named[part.graph().inputs()[i]->name()] = inputs[i];
          std::vector<Datum> outputs;
          for (const NamedDatum& output : session->run(named)) outputs.push_back(output.datum);
          return outputs;
        };
      });
  CHECK(Session::check(registry, parse_model(collecting_loop), {.backend = "parts"}).refusals.empty());
  CHECK(parts.empty());
  const Session looping(registry, parse_model(collecting_loop), {.backend = "parts"});
  CHECK(first_output(looping, {{"trips", count(3)}, {"X", row({1, 2})}}) == Numbers{1, 2, 3, 6, 7, 14});
  CHECK(parts == std::vector<std::string>{"6 nodes of float[n0]"});

  parts.clear();
  const Session split(registry, parse_model(R"(
    g (float[n] X) => (Y) <float[2] W = {1, 2}> { w = Neg(W)  a = Add(X, w)  b = Abs(a)  Y = Add(a, b) })"),
                      {.backend = "parts"});
  CHECK(parts.size() == 2);
  CHECK(first_output(split, {{"X", row({0, 5})}}) == Numbers{0, 6});
  CHECK_THROWS_WITH_AS((void)split.run({{"X", row({1, 2, 3})}}), Contains("Add"), Error);
}

}  // namespace
}  // namespace onnxray
