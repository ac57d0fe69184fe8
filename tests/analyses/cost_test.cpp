#include "onnxray/results/cost.h"

#include <doctest/doctest.h>

#include <set>

#include "onnxray/files.h"
#include "onnxray/opkit/costs.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"
#include "onnxray/tools/extract.h"

using namespace onnxray;

TEST_CASE("an operator of the host gives its cost as a trait, in a part too") {
  Registry registry = Registry::standard();
  registry.op("my", "Mix")
      .typed_like(0)
      .shape([](ShapeContext& node) { node.set_shape(0, node.input(0).shape()); })
      .with<Costs>([](CostContext& node) { node.macs(node.output_elements(0) * node.input_size(0, -1)); });
  const Model model = parse_model("g (float[n, 8] x) => (y) { h = my.Mix(x) y = my.Mix(h) }");
  CHECK(Analyses(registry, model).get<Cost>().total.macs.most.to_string() == "128*n");
  const Model part = tools::extract(registry, model, {.from = {"h"}}).model;
  CHECK(Analyses(registry, part).get<Cost>().total.macs.most.to_string() == "64*n");
}

TEST_CASE("the built-in operators that have no cost rule are those that the manual names") {
  const Registry registry = Registry::standard();
  std::set<std::string> names;
  for (const Operator* definition : registry.operators()) {
    if (definition->trait<Costs>(definition->opsets.first) == nullptr) names.insert(definition->name);
  }
  const std::string manual = read_file(ONNXRAY_SOURCE_DIR "/docs/cost.md");
  for (const std::string& name : names) CHECK_MESSAGE(manual.find(name) != std::string::npos, name);
}
