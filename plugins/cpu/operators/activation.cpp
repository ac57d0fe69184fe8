#include "cpu/operators/activation.h"

namespace onnxray::cpu {

std::optional<UnaryFunction> function_of(const ops::FusedActivation& activation) {
  using enum ops::FusedActivation::Kind;
  const auto with_parameters = [&](Unary kind) { return UnaryFunction{kind, activation.alpha, activation.beta}; };
  switch (activation.kind) {
    case None: return UnaryFunction{Unary::Clip, Finish().low, Finish().high};
    case Relu: return UnaryFunction{Unary::Clip, 0, Finish().high};
    case Clip: return with_parameters(Unary::Clip);
    case LeakyRelu: return with_parameters(Unary::LeakyRelu);
    case Sigmoid: return with_parameters(Unary::Sigmoid);
    case HardSigmoid: return with_parameters(Unary::HardSigmoid);
    case HardSwish: return with_parameters(Unary::HardSwish);
    case Tanh: return with_parameters(Unary::Tanh);
    case Gelu: return with_parameters(Unary::Gelu);
    case FastGelu: return with_parameters(Unary::FastGelu);
    case QuickGelu: return with_parameters(Unary::QuickGelu);
    case Elu: return with_parameters(Unary::Elu);
    case Selu: return with_parameters(Unary::Selu);
    case Softplus: return with_parameters(Unary::Softplus);
    case Softsign: return with_parameters(Unary::Softsign);
    default: return std::nullopt;
  }
}

Activation::Activation(const NodeContext& node) {
  const ops::FusedActivation activation = ops::FusedActivation::of(node);
  const std::optional<UnaryFunction> function = function_of(activation);
  if (!function) node.fail(in_quotes(activation.definition().name) + " is no activation that can be fused");
  if (function->kind == Unary::Clip) {
    low_ = function->alpha;
    high_ = function->beta;
  } else {
    later_ = function;
  }
}

}  // namespace onnxray::cpu
