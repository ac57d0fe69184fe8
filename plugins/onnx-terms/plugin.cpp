#include "onnx-terms/rules.h"
#include "onnxray/quantized_output.h"

namespace onnxray::term_rules {
namespace {

void same_in_later_opsets(TermContext& node) { node.set_output(0, node.function(node.signature(), node.inputs())); }

void take_known_branch(TermContext& node) {
  node.covers({"then_branch", "else_branch"});
  if (const std::optional<double> condition = node.number(node.input(0)))
    node.set_outputs(node.subgraph(*condition != 0 ? "then_branch" : "else_branch"));
}

void register_quantized_outputs(Registry& registry) {
  const auto with_scale_at = [&](size_t input, std::string_view domain, std::initializer_list<std::string_view> names) {
    attach_each<QuantizedOutput>(registry, domain, names, {input, input + 1});
  };
  with_scale_at(6, "", {"QLinearConv", "QLinearMatMul"});
  with_scale_at(0, "com.microsoft", {"QLinearConcat"});
  with_scale_at(
      3, "com.microsoft",
      {"QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearLeakyRelu", "QLinearSigmoid", "QLinearSoftmax"});
  with_scale_at(6, "com.microsoft", {"QLinearAdd", "QLinearConv", "QLinearMul"});
  with_scale_at(7, "com.microsoft", {"QGemm", "QLinearWhere"});
}

}  // namespace
}  // namespace onnxray::term_rules

ONNXRAY_PLUGIN("onnx-terms", registry) {
  using namespace onnxray::term_rules;
  register_elementwise(registry);
  register_layers(registry);
  register_movement(registry);
  register_quantized_outputs(registry);
  onnxray::attach_each<onnxray::Terms>(registry, "", {"If"}, take_known_branch);
  // It differentiates the graph between values that its attributes name.
  registry.attach<onnxray::Terms>("ai.onnx.preview.training", "Gradient", &onnxray::TermContext::set_outputs_apart);
  // Later versions of these only add types, or attributes that the signature tells apart.
  onnxray::attach_each<onnxray::Terms>(
      registry, "",
      {"ArgMax", "ArgMin", "Clip", "ConvTranspose", "CumSum", "DepthToSpace", "Einsum", "GatherElements", "GatherND",
       "GlobalAveragePool", "GlobalMaxPool", "InstanceNormalization", "LRN", "MaxPool", "NonZero", "Range", "Trilu"},
      same_in_later_opsets, {11});
}
