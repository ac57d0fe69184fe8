#include "onnxray/registry.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>

#include "onnxray/inference.h"
#include "onnxray/plugin.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

using doctest::Contains;

constexpr std::string_view doubling_model = "g (float[n, 3] X) => (Y) { a = com.example.Twice(X) Y = Transpose(a) }";

void define_twice(Registry& registry) {
  registry.op("com.example", "Twice").shape([](ShapeContext& node) {
    const Operand x = node.input(0).with_rank(2);
    node.set_output(0, x.element_type(), {2 * x[0], x[1]});
  });
}

TEST_CASE("a host's lambda gives a custom operator its shape") {
  Registry registry = Registry::standard();
  const Model model = parse_model(doubling_model);
  CHECK_FALSE(registry.has_shape_rule("com.example", "Twice"));
  CHECK_THROWS_WITH_AS(ShapeInference(registry, model).infer_model(), Contains("com.example:Twice"), Error);

  define_twice(registry);
  CHECK(registry.has_shape_rule("com.example", "Twice"));
  const std::vector<std::string> keys = registry.operator_keys();
  CHECK(std::count(keys.begin(), keys.end(), "com.example:Twice") == 1);
  ShapeInference shapes(registry, model);
  shapes.infer_model();
  CHECK(shapes.type(*model.graph().find("Y")).to_string() == "float[3, 2*n]");
}

TEST_CASE("a host seeds a value and infers one node at a time") {
  Registry registry = Registry::standard();
  define_twice(registry);
  const Model model = parse_model(doubling_model);
  const Graph& graph = model.graph();
  ShapeInference shapes(registry, model);

  shapes.seed(*graph.find("X"), Type::tensor(ElementType::Int8, Shape{5, Dim::symbol("m")}));
  shapes.infer(*graph.nodes()[0]);
  CHECK(shapes.type(*graph.find("a")).to_string() == "int8[10, m]");
  CHECK(shapes.type(*graph.find("Y")).to_string() == "?");

  shapes.seed(*graph.find("a"), Type::tensor(ElementType::Float, Shape{1, 2}));
  shapes.infer(*graph.nodes()[1]);
  CHECK(shapes.type(*graph.find("Y")).to_string() == "float[2, 1]");

  shapes.seed(*graph.find("X"), Type::tensor(ElementType::Float, Shape{5}));
  CHECK_THROWS_WITH_AS(shapes.infer(*graph.nodes()[0]), Contains("Twice"), Error);
}

TEST_CASE("definitions are found by opset, and replaced only on request") {
  Registry registry;
  registry.add_plugin({plugin_abi, "first", [](Registry& into) {
                         into.op("", "Thing", {1, 12}).inputs(1);
                         into.op("ai.onnx", "Thing", {13}).inputs(2);
                       }});
  CHECK(registry.find_operator("ai.onnx", "Thing", 12)->min_inputs == 1);
  CHECK(registry.find_operator("", "Thing", 13)->min_inputs == 2);
  CHECK(registry.find_operator("other", "Thing", 13) == nullptr);
  CHECK_THROWS_WITH_AS(registry.op("", "Thing", {12, 12}), Contains("both \"first\" and \"host\""), Error);

  registry.replace_op("", "Thing", {20}).inputs(3);
  CHECK(registry.find_operator("", "Thing", 19)->plugin == "first");
  CHECK(registry.find_operator("", "Thing", 20)->plugin == "host");
}

TEST_CASE("a plugin's definitions end with the newest opset that it knows") {
  Registry registry;
  registry.add_plugin({plugin_abi, "first", [](Registry& into) {
                         into.set_newest_opset("ai.onnx", 5);
                         into.op("", "Old");
                       }});
  registry.op("", "New", {6});
  registry.set_newest_opset("", 7);
  CHECK(registry.find_operator("", "Old", 5) != nullptr);
  CHECK(registry.find_operator("", "Old", 6) == nullptr);
  CHECK(registry.find_operator("", "New", 7) != nullptr);
  CHECK(registry.find_operator("", "New", 8) == nullptr);
  CHECK(registry.newest_opset("") == 5);
}

TEST_CASE("a plugin that throws halfway leaves nothing behind") {
  Registry registry;
  registry.op("", "Kept");
  const PluginDescriptor half{plugin_abi, "half", [](Registry& into) {
                                into.replace_op("", "Kept");
                                into.op("", "Lost");
                                into.analysis("lost");
                                throw std::runtime_error("gave up");
                              }};
  CHECK_THROWS_WITH_AS(registry.add_plugin(half), Contains("gave up"), Error);
  CHECK(registry.operator_keys() == std::vector<std::string>{"ai.onnx:Kept"});
  CHECK(registry.find_operator("", "Kept", 1)->plugin == "host");
  CHECK(registry.analyses().empty());
  CHECK(registry.plugins().empty());
}

TEST_CASE("a loader teaches load_plugin another kind of file") {
  Registry original;
  original.add_loader([](Registry& into, const std::string& path) {
    into.op("", path.ends_with("README.md") ? "Kept" : "Lost");
    if (path.ends_with("CHANGELOG.md")) throw std::runtime_error("gave up");
    return path.ends_with("README.md");
  });
  Registry registry = original.clone();
  CHECK_THROWS_WITH_AS(registry.load_plugin(ONNXRAY_SOURCE_DIR "/LICENSE"), Contains("cannot load the plugin"), Error);
  CHECK_THROWS_WITH_AS(registry.load_plugin(ONNXRAY_SOURCE_DIR "/CHANGELOG.md"), Contains("gave up"), Error);
  registry.load_plugin(ONNXRAY_SOURCE_DIR "/README.md");
  registry.load_plugin(ONNXRAY_SOURCE_DIR "/docs/../README.md");
  CHECK(registry.operator_keys() == std::vector<std::string>{"ai.onnx:Kept"});
  REQUIRE(registry.plugins().size() == 1);
  CHECK(registry.plugins()[0].name == "README.md");
}

}  // namespace
}  // namespace onnxray
