#include "cpu/operators/activation.h"

namespace onnxray::cpu {

UnaryFunction function_of(const NodeContext& node, const ops::FusedActivation& activation) {
  using enum ops::FusedActivation::Kind;
  const auto with_parameters = [&](Unary kind) { return UnaryFunction{kind, activation.alpha, activation.beta}; };
  switch (activation.kind) {
    case None: return {Unary::Clip, Finish().low, Finish().high};
    case Relu: return {Unary::Clip, 0, Finish().high};
    case Clip: return with_parameters(Unary::Clip);
    case LeakyRelu: return with_parameters(Unary::LeakyRelu);
    case Sigmoid: return with_parameters(Unary::Sigmoid);
    case HardSigmoid: return with_parameters(Unary::HardSigmoid);
    case HardSwish: return with_parameters(Unary::HardSwish);
    case Tanh: return with_parameters(Unary::Tanh);
    case Gelu: return with_parameters(Unary::Gelu);
    case FastGelu: return with_parameters(Unary::FastGelu);
    case QuickGelu: return with_parameters(Unary::QuickGelu);
    default: node.fail(in_quotes(activation.definition().name) + " is no activation that can be fused");
  }
}

Activation::Activation(const NodeContext& node) {
  const UnaryFunction function = function_of(node, ops::FusedActivation::of(node));
  if (function.kind == Unary::Clip) {
    low_ = function.alpha;
    high_ = function.beta;
  } else {
    later_ = function;
  }
}

}  // namespace onnxray::cpu
