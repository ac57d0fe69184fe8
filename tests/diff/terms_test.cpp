#include "onnxray/terms.h"

#include <doctest/doctest.h>

#include "onnxray/plugin.h"
#include "onnxray/text.h"
#include "onnxray/tools/diff.h"

using namespace onnxray;
using namespace onnxray::tools;

namespace {

/// `example.Square` computes `x * x + shift`.
Registry with_square() {
  Registry registry = Registry::standard();
  registry.op("example", "Square")
      .inputs(1)
      .outputs(1)
      .attribute("shift", 0.0F)
      .deterministic()
      .typed_like(0)
      .shape([](ShapeContext& node) { node.set_shape(0, node.input(0).shape()); })
      .kernel([](KernelContext& node) {
        std::vector<float> numbers = node.input(0).to_vector<float>();
        for (float& number : numbers) number = number * number + node.attribute<float>("shift");
        node.output(0).assign(numbers);
      });
  return registry;
}

}  // namespace

TEST_CASE("a rule lets a custom operator be proved, but not with an attribute that it overlooks") {
  Registry registry = with_square();
  const Model spelled = parse_model("g (float[n] x) => (y) { y = Mul(x, x) }");
  const Model custom = parse_model("g (float[n] x) => (y) { y = example.Square(x) }");
  CHECK(diff_models(registry, spelled, custom).verdict == ModelDiff::Verdict::Close);

  registry.attach<Terms>("example", "Square",
                         [](TermContext& node) { node.set_output(0, node.product(node.input(0), node.input(0))); });
  CHECK(diff_models(registry, spelled, custom).verdict == ModelDiff::Verdict::Equal);

  const Model shifted = parse_model("g (float[n] x) => (y) { y = example.Square <shift = 1.0> (x) }");
  const ModelDiff found = diff_models(registry, spelled, shifted);
  REQUIRE(found.node == shifted.graph().nodes()[0]);
  CHECK(found.nodes[*found.node].counterpart == spelled.graph().outputs()[0]);
}
