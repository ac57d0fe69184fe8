#include <doctest/doctest.h>

#include <boost/graph/dominator_tree.hpp>
#include <random>

#include "onnxray/boost_graph.h"
#include "onnxray/flow/dataflow.h"
#include "onnxray/flow/liveness.h"
#include "onnxray/flow/packer.h"
#include "onnxray/flow/partition.h"
#include "onnxray/results/constants.h"
#include "onnxray/results/inplace.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

const Registry& flow_registry() {
  static const Registry registry = Registry::standard();
  return registry;
}

/// The names of the values in all graphs and calls whose state is true.
std::string marked_values(const Model& model, const ValueMap<bool>& states) {
  std::string names;
  for (const Graph* graph : all_graphs(model)) {
    for_each_defined(*graph, [&](const Value& value) {
      if (states[value]) names += (names.empty() ? "" : " ") + value.name();
    });
  }
  return names;
}

std::string reached_from(const Model& model, const std::string& name, Direction direction, bool control_edges) {
  const Dataflow<bool> problem{.direction = direction,
                               .join = std::logical_or(),
                               .seed = [&](const Value& value) { return value.name() == name; },
                               .control_edges = control_edges};
  return marked_values(model, problem.solve(flow_registry(), model));
}

constexpr std::string_view two_calls = R"(
  main (float[n, 2] X, int64[5] K) => (A, B) <float[3] W = {1, 2, 3}> {
    A = local.Twice(X)
    B = local.Twice(K)
    C = local.Twice(W)
  }
  <domain: "local", opset_import: ["" : 21]>
  Twice (x) => (y) { both = Concat <axis = 0> (x, x)  y = Neg(both) })";

constexpr std::string_view shifting_loop = R"(
  main (int64 n, float x, float y) => (P, Q) {
    P, Q = Loop(n, , x, y) <body = body (int64 i, bool go, p, q) => (more, p2, q2) {
      more = Identity(go)
      p2 = Neg(p)
      q2 = Add(q, p)
    }>
  })";

TEST_CASE("each call has shapes and constants of its own") {
  const Model model = parse_model(two_calls);
  Analyses analyses(flow_registry(), model);
  const auto inner = [&](size_t call) -> const Value& {
    return *model.body_of(*model.graph().nodes()[call]).graph().find("both");
  };
  CHECK(analyses.get<Shapes>().type(inner(0)).to_string() == "float[2*n, 2]");
  CHECK(analyses.get<Shapes>().type(inner(1)).to_string() == "int64[10]");
  CHECK(!analyses.get<Constants>()[inner(0)]);
  CHECK(analyses.get<Constants>()[inner(2)]);

  const Model copy = model.expand(*model.graph().nodes()[1]);
  CHECK(analyses.get<Shapes>().type(*copy.graph().find("both")).to_string() == "int64[10]");
  const Value& uncalled = *model.functions()[0].body->graph().find("both");
  CHECK_THROWS_WITH_AS((void)analyses.get<Shapes>().type(uncalled), doctest::Contains("another model"), Error);
}

TEST_CASE("a call's body is kept until the model is edited") {
  Model model = parse_model(R"(
    main (float[2] X) => (Y) { Y = local.Leak <alpha = 0.5> (X) }
    <domain: "local", opset_import: ["" : 21]>
    Leak <alpha> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) })");
  const Node& call = *model.graph().nodes()[0];
  CHECK(&model.body_of(call) == &model.body_of(call));
  CHECK(owner_of(model.body_of(call).graph()) == &call);
  model.edit(call).set_attribute("alpha", 0.25F);
  CHECK(std::get<float>(model.body_of(call).graph().nodes()[0]->find_attribute("alpha")->value) == 0.25F);
}

TEST_CASE("states go around a loop in both directions") {
  const Model model = parse_model(shifting_loop);
  CHECK(reached_from(model, "x", Direction::Forward, false) == "x P Q p q p2 q2");
  CHECK(reached_from(model, "y", Direction::Forward, false) == "y Q q q2");
  CHECK(reached_from(model, "n", Direction::Forward, false) == "n i go more");
  CHECK(reached_from(model, "n", Direction::Forward, true) == "n P Q i go more");
  CHECK(reached_from(model, "P", Direction::Backward, false) == "x P p p2");
  CHECK(reached_from(model, "Q", Direction::Backward, true) == "n x y Q go p q more p2 q2");
}

TEST_CASE("a value that a branch returns may also be its condition") {
  const Model model = parse_model(R"(
    main (bool c, float x) => (A, B) {
      A, B = If(c) <then_branch = t () => (c, x) {}, else_branch = e () => (d, z) { d = Not(c)  z = Neg(x) }>
    })");
  CHECK(reached_from(model, "c", Direction::Forward, false) == "c A d");
  CHECK(reached_from(model, "c", Direction::Forward, true) == "c A B d");
}

TEST_CASE("all goes to all around an unknown operator with a subgraph") {
  const Model model = parse_model(R"(
    main (float x, float y) => (A) { A = my.Repeat(x) <body = b (u) => (v) { v = Neg(y) }> })");
  CHECK(reached_from(model, "x", Direction::Forward, false) == "x A u");
  CHECK(reached_from(model, "y", Direction::Forward, false) == "y A u v");
}

TEST_CASE("a state that grows in a loop is widened, or reported") {
  const Model model = parse_model(shifting_loop);
  Dataflow<int64_t> depth{
      .join = [](int64_t a, int64_t b) { return std::max(a, b); },
      .transfer = [](Flow<int64_t>& node) { node.set_outputs(std::min<int64_t>(node.any_input() + 1, 1'000'000)); }};
  CHECK_THROWS_WITH_AS((void)depth.solve(flow_registry(), model), doctest::Contains("needs `widen`"), Error);
  depth.widen = [](int64_t, int64_t) { return 1'000'000; };
  CHECK(depth.solve(flow_registry(), model)[*model.graph().find("Q")] == 1'000'000);
}

TEST_CASE("a view keeps its owner's storage alive") {
  const Model model = parse_model(R"(
    main (float[2, 3] X) => (Y) { a = Neg(X)  b = Flatten(a)  c = Abs(X)  Y = Add(b, c) })");
  const Liveness liveness(model);
  const SharedStorage storage(flow_registry(), model);
  const Value& a = *model.graph().find("a");
  CHECK(liveness.last_use(a) == 1);
  CHECK(&storage.owner(*model.graph().find("b")) == &a);
  CHECK(liveness.last_uses_of(storage)[a] == 3);
  CHECK(liveness.last_use(*model.graph().find("Y")) == Liveness::returned);
}

TEST_CASE("several outputs share storage, each another input's") {
  Registry registry = flow_registry().clone();
  const auto pairwise = [](ShapeContext& node) {
    for (const size_t i : {0, 1}) node.set_output(i, node.input(i).type());
  };
  registry.op("my", "Update").shape(pairwise).may_overwrite(0, {0, 1}).may_overwrite(1, {0, 1});
  registry.op("my", "Peek").shape(pairwise).may_overwrite(0, {0, 1}).view(1, 1);
  const Model model = parse_model(R"(
    main (float[64] X) => (Y) {
      a = Neg(X)  b = Abs(X)
      c, d = my.Update(a, b)
      e, f = my.Peek(c, d)
      g, h = my.Peek(X, f)
      k = Add(g, h)
      l, m = my.Update(e, e)
      Y = Sum(k, l, m)
    })");
  Analyses analyses(registry, model);
  const auto claims = [&](size_t node) { return analyses.get<InPlace>().nodes[*model.graph().nodes()[node]]; };
  CHECK(claims(2) == std::vector<Reuse>{{0, 0}, {1, 1}});
  CHECK(claims(3) == std::vector<Reuse>{{0, 0}, {1, 1}});
  CHECK(claims(4) == std::vector<Reuse>{{1, 1}});
  CHECK(claims(6).empty());
  CHECK(analyses.get<MemoryPlan>()[*model.graph().find("f")].kind == Placement::Kind::View);
}

TEST_CASE("each part of a partition can become one node") {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    Model model;
    Graph& graph = model.graph();
    std::vector<const Value*> values = {&graph.add_input("x")};
    for (int i = 0; i < 12; ++i) {
      const auto any = [&] { return values[random() % values.size()]; };
      values.push_back(
          graph.add_node(random() % 3 != 0 ? "Add" : "Mul", {any(), any()}, {std::to_string(i)}).output(0));
    }
    const auto parts = partition(graph, [](const Node& node) { return node.op_type() == "Add"; });
    size_t members = 0;
    for (const std::vector<const Node*>& part : parts) {
      std::vector<ValueRef> inputs;
      for (const Node* node : part) {
        for (const Value* input : node->inputs()) {
          if (std::ranges::count(part, input->producer()) == 0) inputs.emplace_back(input);
        }
      }
      Node& merged = graph.add_node("Part", inputs, {});
      for (size_t i = 0; i < part.size(); ++i) merged.take_output(i, *part[i]->output(0));
      for (const Node* node : part) graph.remove(*node);
      members += part.size();
    }
    CHECK_NOTHROW(graph.sort());
    CHECK(members + std::ranges::count(graph.nodes(), "Mul", &Node::op_type) == 12);
  }
  const Model chain = parse_model("g (x) => (d) { a = Neg(x)  b = Neg(a)  c = Abs(b)  d = Add(a, c) }");
  const auto parts = partition(chain.graph(), [](const Node& node) { return node.op_type() != "Abs"; });
  CHECK((parts.size() == 2 && parts[0].size() == 2));
}

TEST_CASE("Boost's dominator tree works on the dependency graph") {
  const Model model = parse_model("g (x) => (d) { a = Neg(x)  b = Abs(a)  c = Exp(a)  d = Add(b, c) }");
  const DependencyGraph view = dependency_graph(model.graph());
  std::vector<size_t> dominator(4, DependencyGraph::null_vertex());
  boost::lengauer_tarjan_dominator_tree(view, 0, dominator.data());
  CHECK(dominator == std::vector<size_t>{DependencyGraph::null_vertex(), 0, 0, 0});
}

TEST_CASE("the packer passes over a block without leases") {
  const Packing packing = pack({{0, 0, 1, 64}, {0, 2, 2, 32}, {2, 2, 3, 64}}, 3, 96);
  CHECK(packing.bytes <= 128);
  CHECK(std::abs(packing.offsets[2] - packing.offsets[0]) >= 32);
}

}  // namespace
}  // namespace onnxray
