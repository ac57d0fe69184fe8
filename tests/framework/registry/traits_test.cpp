#include <doctest/doctest.h>

#include "onnxray/plugin.h"
#include "onnxray/range_context.h"

ONNXRAY_PLUGIN("linked-first", registry) { registry.op("linked", "First"); }
ONNXRAY_PLUGIN("linked-second", registry) { registry.op("linked", "Second"); }

namespace onnxray {
namespace {

struct Weight {
  static constexpr std::string_view name = "test.weight";
  using Value = int;
};

struct Namesake {
  static constexpr std::string_view name = Weight::name;
  using Value = std::string;
};

int weight_of(const Registry& registry, std::string_view name, int opset = 20) {
  const int* weight = registry.find_operator("", name, opset)->trait<Weight>(opset);
  return weight != nullptr ? *weight : -1;
}

TEST_CASE("a trait is attached to anyone's operator, before or after its definition") {
  Registry registry = Registry::standard();
  registry.attach<Weight>("ai.onnx", "Relu", 1);
  registry.attach<Weight>("", "Relu", 2, {14});
  registry.attach<Weight>("", "Later", 3);
  registry.op("", "Later");
  registry.op("", "Own").with<Weight>(4);
  CHECK(weight_of(registry, "Relu", 13) == 1);
  CHECK(weight_of(registry, "Relu") == 2);
  CHECK(weight_of(registry, "Later") == 3);
  CHECK(weight_of(registry.clone(), "Own") == 4);
  CHECK(weight_of(registry, "Abs") == -1);
  CHECK_THROWS_WITH_AS((void)registry.find_operator("", "Own", 1)->trait<Namesake>(1), doctest::Contains("test.weight"),
                       Error);

  CHECK(registry.find_operator("", "Relu", 20)->trait<Ranges>(20) != nullptr);
  registry.replace_op("", "Relu");
  CHECK(weight_of(registry, "Relu") == -1);
  CHECK(registry.find_operator("", "Relu", 20)->trait<Ranges>(20) == nullptr);
}

TEST_CASE("a plugin that fails takes its traits back") {
  Registry registry;
  registry.op("", "Kept").with<Weight>(1);
  const PluginDescriptor failing{plugin_abi, "failing", [](Registry& into) {
                                   for (const char* name : {"Kept", "Later"}) into.attach<Weight>("", name, 2);
                                   throw Error("gave up");
                                 }};
  CHECK_THROWS_AS(registry.add_plugin(failing), Error);
  registry.op("", "Later");
  CHECK(weight_of(registry, "Kept") == 1);
  CHECK(weight_of(registry, "Later") == -1);
}

TEST_CASE("a host adds all plugins that are linked into it, and no others") {
  Registry registry = Registry::standard();
  const size_t standard = registry.plugins().size();
  registry.add_plugin(onnxray_plugin);
  CHECK(registry.plugins().size() == standard + 2);
  CHECK(registry.find_operator("linked", "First", 1)->plugin == "linked-first");
  CHECK(registry.find_operator("linked", "Second", 1)->plugin == "linked-second");
}

}  // namespace
}  // namespace onnxray
