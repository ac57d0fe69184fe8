#include "cpu/operators/activation.h"

#include <array>

namespace onnxray::cpu {

UnaryFunction function_of(const NodeContext& node, const fusion::Activation& activation) {
  constexpr Finish unlimited;
  static constexpr auto known = std::to_array<std::pair<std::string_view, UnaryFunction>>({
      {"", {Unary::Clip, unlimited.low, unlimited.high}},
      {"Clip", {Unary::Clip, unlimited.low, unlimited.high}},
      {"Relu", {Unary::Clip, 0, unlimited.high}},
      {"LeakyRelu", {Unary::LeakyRelu, 0.01F}},
      {"Sigmoid", {Unary::Sigmoid}},
      {"HardSigmoid", {Unary::HardSigmoid, 0.2F, 0.5F}},
      {"HardSwish", {Unary::HardSwish}},
      {"Tanh", {Unary::Tanh}},
      {"Gelu", {Unary::Gelu}},
      {"FastGelu", {Unary::FastGelu}},
      {"QuickGelu", {Unary::QuickGelu, 1.702F}},
  });
  for (auto [name, function] : known) {
    if (name != activation.name) continue;
    if (name.empty() || name == "Relu") return function;
    if (!activation.parameters.empty()) function.alpha = activation.parameters[0];
    if (activation.parameters.size() > 1) function.beta = activation.parameters[1];
    return function;
  }
  node.fail(in_quotes(activation.name) + " is no activation that can be fused");
}

Activation::Activation(const NodeContext& node) {
  const UnaryFunction function = function_of(node, {node.attribute<std::string>("activation", ""),
                                                    node.attribute<std::vector<float>>("activation_params", {})});
  if (function.kind == Unary::Clip) {
    low_ = function.alpha;
    high_ = function.beta;
  } else {
    later_ = function;
  }
}

}  // namespace onnxray::cpu
