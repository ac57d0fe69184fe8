#include <doctest/doctest.h>

#include <boost/graph/topological_sort.hpp>
#include <random>
#include <set>

#include "onnxray/boost_graph.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

using doctest::Contains;

std::string joined(std::span<const Value* const> values) {
  std::string text;
  for (const Value* value : values) text += (text.empty() ? "" : " ") + (value == nullptr ? "-" : value->name());
  return text;
}

std::string order_of(const Graph& graph) {
  std::vector<const Value*> outputs;
  for (const Node* node : graph.nodes()) outputs.push_back(node->output(0));
  return joined(outputs);
}

const Node& producer_of(const Model& model, std::string_view name) { return *model.graph().find(name)->producer(); }

constexpr std::string_view branching_model = R"(main (float[2] x, bool c) => (y) {
  a = Relu(x)
  b = Neg(x)
  [outer] y = If <then_branch = t () => (u) {
      u = If <then_branch = tt () => (v) { [deep] v = Add(b, a) }, else_branch = te () => (b) {}> (c)
    }, else_branch = e () => (x) {}> (c)
})";

TEST_CASE("metadata keeps one entry for each key, in the order in which they were set") {
  Metadata metadata;
  const std::string long_text(300, 'x');
  for (const char* key : {"a", "b", "c", ""}) metadata.set(key, long_text + key);
  metadata.set("a", *metadata.find("b"));
  metadata.erase(metadata.entries()[0].key);
  std::string keys;
  for (const Metadata::Entry& entry : metadata.entries()) keys += "<" + std::string(entry.key) + ">";
  CHECK(keys == "<c><><a>");
  CHECK(metadata.find("a") == long_text + "b");
  CHECK(metadata.find("c") == long_text + "c");
  CHECK_FALSE(metadata.find("b").has_value());
}

TEST_CASE("captures are what subgraphs read or return, at any depth, in order of first use") {
  const Model model = parse_model(branching_model);
  CHECK(joined(producer_of(model, "y").captures()) == "c b a x");
  CHECK(joined(model.graphs()[1]->nodes()[0]->captures()) == "b a");
  CHECK(model.graphs().size() == 5);
  CHECK(model.graphs()[2]->nodes()[0]->place() ==
        R"(node 0 "deep" (Add) in then_branch of node 0 (If) in then_branch of node 2 "outer" (If))");
}

TEST_CASE("Boost.Graph sees captures as edges") {
  const Model model = parse_model(branching_model);
  const DependencyGraph view = dependency_graph(model.graph());
  CHECK(in_degree(size_t{2}, view) == 2);
  CHECK(view[*out_edges(size_t{1}, view).first]->name() == "b");
  std::vector<size_t> reversed;
  boost::topological_sort(view, std::back_inserter(reversed));
  CHECK(view[reversed.front()]->name() == "outer");
}

TEST_CASE("removing a node releases what its subgraphs used") {
  Model model = parse_model(branching_model);
  Graph& graph = model.graph();
  const Node& branch = producer_of(model, "y");
  CHECK_THROWS_WITH(graph.remove(branch), Contains("still used"));
  CHECK(graph.find("b")->is_output());
  graph.set_output(0, "x");
  graph.remove(branch);
  CHECK(branch.is_removed());
  CHECK_FALSE(graph.find("a")->is_used());
  CHECK_FALSE(graph.find("b")->is_used());
  CHECK(graph.find("y") == nullptr);
  CHECK(model.graphs().size() == 1);
}

TEST_CASE("an edit that is refused changes nothing") {
  Model model = parse_model(branching_model);
  const std::string before = model.to_bytes();
  Graph& graph = model.graph();
  CHECK_THROWS_WITH(graph.add_node("Split", {"x"}, {"p", "a"}), Contains("defined twice"));
  CHECK_THROWS_WITH(graph.add_node("Relu", {"nothing"}, {"p"}), Contains("not defined"));
  CHECK_THROWS_WITH(graph.add_node("Relu", {model.graphs()[1]->find("u")}, {"p"}), Contains("cannot see"));
  CHECK_THROWS_WITH(graph.add_node("Relu", {"x"}, {"p"}, {{"k", 1}, {"k", 2}}), Contains("given twice"));
  CHECK_THROWS_WITH(model.edit(*graph.find("a")).rename("b"), Contains("taken"));
  CHECK(graph.find("p") == nullptr);
  CHECK(model.to_bytes() == before);
}

TEST_CASE("reorder takes only an order that can run") {
  Model model = parse_model(branching_model);
  const std::vector<const Node*> nodes(model.graph().nodes().begin(), model.graph().nodes().end());
  CHECK_THROWS_WITH(model.graph().reorder(std::vector{nodes[0], nodes[2], nodes[1]}), Contains("before \"b\""));
  CHECK_THROWS_WITH(model.graph().reorder(std::vector{nodes[0], nodes[0], nodes[1]}), Contains("once"));
  model.graph().reorder(std::vector{nodes[1], nodes[0], nodes[2]});
  CHECK(order_of(model.graph()) == "b a y");
  CHECK(nodes[0]->index() == 1);
}

TEST_CASE("sort moves only what it must, and reports a cycle") {
  Model model = parse_model("main (x) => (d) { a = Relu(x) b = Relu(x) c = Relu(x) d = Relu(b) }");
  model.graph().sort();
  CHECK(order_of(model.graph()) == "a b c d");
  model.edit(producer_of(model, "b")).set_input(0, "c");
  model.graph().sort();
  CHECK(order_of(model.graph()) == "a c b d");
  model.edit(producer_of(model, "c")).set_input(0, "d");
  CHECK_THROWS_WITH(model.graph().sort(), Contains("a cycle of 3 nodes"));
}

TEST_CASE("sorting a long chain that is written backwards needs no deep stack") {
  constexpr int length = 40'000;
  Model model;
  Graph& graph = model.graph();
  const Value* last = &graph.add_input("x");
  const Node* front = nullptr;
  for (int i = 0; i < length; ++i) {
    front = &graph.add_node("Relu", {last}, {std::to_string(i)}, {}, front);
    last = front->output(0);
  }
  const Model loaded = Model::from_bytes(model.to_bytes());
  CHECK(loaded.warnings().size() == 1);
  CHECK(loaded.graph().nodes().front()->output(0)->name() == "0");
  CHECK(loaded.graph().nodes().back()->output(0)->name() == last->name());
}

TEST_CASE("names and use lists stay right through random edits") {
  std::mt19937 random(7);
  Model model;
  Graph& graph = model.graph();
  std::vector<const Value*> values = {&graph.add_input("x")};
  std::set<std::string> gone;
  const auto pick = [&] { return values[random() % values.size()]; };
  for (int step = 0; step < 4000; ++step) {
    const Value* value = pick();
    if (random() % 2 == 0) {
      values.push_back(graph.add_node("Add", {value, pick()}, {model.fresh_name("v")}).output(0));
    } else if (value->producer() != nullptr) {
      model.edit(*value).replace_uses_with(*value->producer()->input(random() % 2));
      graph.remove(*value->producer());
      gone.insert(value->name());
      std::erase(values, value);
    }
  }
  size_t uses = 0;
  for (const Value* value : values) {
    REQUIRE(graph.find(value->name()) == value);
    for (const Use& use : value->uses()) REQUIRE(use.node->input(use.index) == value);
    uses += value->uses().size();
  }
  CHECK(uses == 2 * graph.nodes().size());
  for (const std::string& name : gone) REQUIRE(graph.find(name) == nullptr);
}

TEST_CASE("a clone has the same ids and bytes, and a life of its own") {
  Model model = parse_model(branching_model);
  model.graph().remove(model.graph().add_node("Relu", {"x"}, {"unused"}));
  Model copy = model.clone();
  CHECK(copy.to_bytes() == model.to_bytes());
  CHECK(copy.graph().find("b")->id() == model.graph().find("b")->id());
  CHECK(&copy.graph().model() == &copy);
  CHECK_THROWS_WITH(static_cast<void>(copy.edit(model.graph())), Contains("another model"));
  copy.edit(*copy.graph().find("a")).rename("z");
  CHECK(joined(producer_of(copy, "y").captures()) == "c b z x");
  CHECK(joined(producer_of(model, "y").captures()) == "c b a x");
}

TEST_CASE("an expansion takes attributes from the call, then from the defaults, and omits what the call omits") {
  const Model model = parse_model(R"(main (x) => (a, b, c) {
      a = local.F <alpha = 0.5, beta = 2.0> (x, x)
      b = local.F(x)
      c = local.F:other(x)
    }
    <domain: "local"> F <alpha: float = 1.0, beta> (p, q) => (r) { r = Gemm <alpha: float = @alpha, beta: float = @beta> (p, p, q) }
    <domain: "local", overload: "other"> F (p) => (r) { r = Neg(p) })");
  for (const Model& each : {model.clone(), Model::from_bytes(model.to_bytes())}) {
    const Model full = each.expand(producer_of(each, "a"));
    CHECK(std::get<float>(full.graph().nodes()[0]->find_attribute("alpha")->value) == 0.5F);
    CHECK(std::get<float>(full.graph().nodes()[0]->find_attribute("beta")->value) == 2.0F);
    const Model bare = each.expand(producer_of(each, "b"));
    CHECK(std::get<float>(bare.graph().nodes()[0]->find_attribute("alpha")->value) == 1.0F);
    CHECK(bare.graph().nodes()[0]->find_attribute("beta") == nullptr);
    CHECK(joined(bare.graph().nodes()[0]->inputs()) == "p p -");
    CHECK(each.expand(producer_of(each, "c")).graph().nodes()[0]->op_type() == "Neg");
  }
}

TEST_CASE("what a graph that is passed to a function captures becomes an input of the expansion") {
  const Model model = parse_model(R"(main (p, c) => (y) { y = local.F <g = g () => (u) { u = Neg(p) }> (c) }
    <domain: "local"> F <g> (p) => (r) { r = If <then_branch = @g, else_branch = @g> (p) })");
  const Model body = model.expand(producer_of(model, "y"));
  REQUIRE(body.graph().inputs().size() == 2);
  CHECK(body.graph().nodes()[0]->input(0) == body.graph().inputs()[0]);
  CHECK(body.graph().nodes()[0]->captures() == std::vector{body.graph().inputs()[1]});
}

TEST_CASE("functions that call themselves, or expand without bounds, are refused") {
  CHECK_THROWS_WITH(parse_model(R"(main (x) => (y) { y = local.F(x) }
    <domain: "local"> F (p) => (r) { r = local.G(p) }
    <domain: "local"> G (p) => (r) { r = local.F(p) })"),
                    Contains("calls itself"));
  const auto tower = [](int height, const std::string& second) {
    std::string text = "main (x) => (y) { y = local.F0(x) }";
    for (int i = 0; i < height; ++i) {
      const std::string next = "local.F" + std::to_string(i + 1);
      text += "<domain: \"local\"> F" + std::to_string(i) + " (p) => (r) { q = " + next +
              "(p) r = " + (second.empty() ? next : second) + "(q) }";
    }
    return text;
  };
  CHECK_THROWS_WITH(parse_model(tower(30, "")), Contains("more than 1000000 nodes"));
  CHECK_THROWS_WITH(parse_model(tower(49, "Relu")), Contains("more than 48 deep"));
  CHECK(parse_model(tower(48, "Relu")).functions().size() == 48);
}

}  // namespace
}  // namespace onnxray
