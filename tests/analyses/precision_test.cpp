#include "onnxray/results/precision.h"

#include <doctest/doctest.h>

#include "onnxray/kernel_context.h"
#include "onnxray/shape_context.h"
#include "onnxray/text.h"

namespace onnxray {
namespace {

OperatorBuilder define_squaring(OperatorBuilder builder) {
  return builder.inputs(1)
      .outputs(1)
      .typed_like(0)
      .shape([](ShapeContext& node) { node.set_shape(0, node.input(0).shape()); })
      .kernel([](KernelContext& node) {
        std::vector<double> numbers = node.input(0).to_vector<double>();
        for (double& number : numbers) number *= number;
        node.output(0).assign(numbers);
      });
}

AnalysisSettings with_x_up_to_300() {
  AnalysisSettings settings;
  settings.options["precision"]["ranges"] = TextMap{{"x", "-1:300"}};
  return settings;
}

TEST_CASE("a host's operator takes part in the precision analysis through its range rule") {
  Registry registry = Registry::standard();
  define_squaring(registry.op("com.example", "Square")).ranges([](RangeContext& node) {
    node.set_output(0, {0, node.input(0).magnitude() * node.input(0).magnitude()});
  });
  const Model model = parse_model("g (float[2] x) => (y) { y = com.example.Square(x) }");
  Analyses analyses(registry, model, with_x_up_to_300());
  const auto& precision = analyses.get<Precision>();
  CHECK(precision.possible[*model.graph().find("y")].high == 90000);
  REQUIRE(precision.findings.size() == 1);
  CHECK(precision.findings[0].kind == Precision::Finding::Kind::FirstOverflow);
}

TEST_CASE("a replaced operator loses its range rule, but a sample still catches its overflow") {
  Registry registry = Registry::standard();
  define_squaring(registry.replace_op("", "Tanh"));
  const Model model = parse_model("g (float[2] x) => (y) { y = Tanh(x) }");
  Analyses analyses(registry, model, with_x_up_to_300());
  const auto& precision = analyses.get<Precision>();
  CHECK(precision.findings.empty());
  CHECK(precision.without_rule.size() == 1);

  std::vector<Diagnostic> warnings;
  const auto sampled = precision.with_sample({{"x", Tensor::of<float>({2}, {2, 260})}}, warnings);
  CHECK(sampled->seen[*model.graph().find("y")].value_or(ValueRange{}).low == 4);
  REQUIRE(sampled->findings.size() == 1);
  CHECK(sampled->findings[0].kind == Precision::Finding::Kind::SeenOverflow);
  CHECK(sampled->findings[0].magnitude == 260 * 260);
  CHECK(warnings.empty());
}

}  // namespace
}  // namespace onnxray
