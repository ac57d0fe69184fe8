#include "onnxray/opkit/fused.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "onnxray/kernel_context.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops {
namespace {

template <double (*Function)(double)> double of_x(double x, double /*alpha*/, double /*beta*/) { return Function(x); }
template <double (*Function)(double, double)> double of_alpha(double x, double alpha, double /*beta*/) {
  return Function(x, alpha);
}

/// In the order of the kinds.
constexpr auto activation_table = [] {
  using enum FusedActivation::Kind;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return std::to_array<FusedActivation::Definition>({
      {"", None, true, [](double x, double, double) { return x; }},
      {"Relu", Relu, true, of_x<relu>},
      {"LeakyRelu", LeakyRelu, true, of_alpha<leaky_relu>, {"alpha", 0.01F}},
      {"ThresholdedRelu", ThresholdedRelu, false, of_alpha<thresholded_relu>, {"alpha", 1}},
      {"Elu", Elu, false, of_alpha<elu>, {"alpha", 1}},
      {"Celu", Celu, false, of_alpha<celu>, {"alpha", 1}},
      {"Selu", Selu, false, selu, {"alpha", 1.67326319F}, {"gamma", 1.05070102F}},
      {"Clip", Clip, true, clip, {"min", -infinity}, {"max", infinity}},
      {"Sigmoid", Sigmoid, true, of_x<sigmoid>},
      {"HardSigmoid", HardSigmoid, true, hard_sigmoid, {"alpha", 0.2F}, {"beta", 0.5F}},
      {"HardSwish", HardSwish, true, of_x<hard_swish>},
      {"Tanh", Tanh, true, [](double x, double, double) { return std::tanh(x); }},
      {"ScaledTanh", ScaledTanh, false, scaled_tanh, {"alpha", 1}, {"beta", 1}},
      {"Softplus", Softplus, false, of_x<softplus>},
      {"ParametricSoftplus", ParametricSoftplus, false, parametric_softplus, {"alpha", 1}, {"beta", 1}},
      {"Softsign", Softsign, false, of_x<softsign>},
      {"Gelu", Gelu, true, of_x<gelu>},
      {"FastGelu", FastGelu, true, of_x<gelu_tanh>},
      {"QuickGelu", QuickGelu, true, of_alpha<swish>, {"alpha", 1.702F}},
  });
}();

}  // namespace

OperatorBuilder FusedActivation::Definition::declare(OperatorBuilder op) const {
  for (const Parameter& parameter : {alpha, beta}) {
    if (!parameter.name.empty()) op.attribute(parameter.name, parameter.fallback);
  }
  return op;
}

const FusedActivation::Definition& FusedActivation::definition() const {
  return activation_table[static_cast<size_t>(kind)];
}

std::span<const FusedActivation::Definition> FusedActivation::all() { return activation_table; }

const FusedActivation::Definition* FusedActivation::named(std::string_view name) {
  const auto found = std::ranges::find(activation_table, name, &Definition::name);
  return found == activation_table.end() ? nullptr : &*found;
}

FusedActivation FusedActivation::of(const NodeContext& node) {
  const auto name = node.attribute<std::string>("activation", "");
  const Definition* found = named(name);
  if (found == nullptr) node.fail(fmt::format("{} is no activation that can be fused", in_quotes(name)));
  const auto listed = node.attribute<std::vector<float>>("activation_params", {});
  const std::string_view second = found->kind == Kind::Selu ? "activation_gamma" : "activation_beta";
  return {found->kind, listed.empty() ? node.attribute<float>("activation_alpha", found->alpha.fallback) : listed[0],
          listed.size() < 2 ? node.attribute<float>(second, found->beta.fallback) : listed[1]};
}

std::optional<FusedActivation> FusedActivation::applied_by(const NodeContext& node,
                                                           const std::function<std::optional<double>(size_t)>& scalar) {
  const Definition* found = named(node.node().op_type());
  if (found == nullptr || (found->kind != Kind::Clip && node.has_input(1))) return std::nullopt;
  if (found->kind == Kind::Gelu && node.node().domain().empty())
    return FusedActivation{choice_of(node, "approximate", {"none", "tanh"}) == 0 ? Kind::Gelu : Kind::FastGelu};
  if (found->kind != Kind::Clip) {
    const auto number = [&](const Parameter& own) { return own.name.empty() ? 0 : node.attribute<float>(own.name); };
    return FusedActivation{found->kind, number(found->alpha), number(found->beta)};
  }
  constexpr float largest = std::numeric_limits<float>::max();
  const std::optional<double> low = node.has_input(1) ? scalar(1) : node.attribute("min", -largest);
  const std::optional<double> high = node.has_input(2) ? scalar(2) : node.attribute("max", largest);
  if (!low || !high) return std::nullopt;
  return FusedActivation{Kind::Clip, static_cast<float>(*low), static_cast<float>(*high)};
}

void run_activation(KernelContext& node) {
  const FusedActivation activation = FusedActivation::applied_by(node, {}).value();
  std::vector<double> numbers = node.input(0).to_vector<double>();
  std::ranges::transform(numbers, numbers.begin(), activation);
  node.output(0).assign(numbers);
}

std::vector<size_t> factor_permutation(const NodeContext& node, size_t input, size_t rank) {
  std::vector<size_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (rank < 2) return axes;
  if (node.attribute<int64_t>(input == 0 ? "transBatchA" : "transBatchB", 0) != 0) {
    std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  }
  if (node.attribute<int64_t>(input == 0 ? "transA" : "transB", 0) != 0) std::swap(axes[rank - 2], axes[rank - 1]);
  return axes;
}

PackedWeights::PackedWeights(const NodeContext& node)
    : depth(node.attribute<int64_t>("K")),
      columns(node.attribute<int64_t>("N")),
      bits(node.attribute<int64_t>("bits", 4)),
      block_size(node.attribute<int64_t>("block_size")) {
  constexpr int64_t limit = int64_t{1} << 30;
  if (depth < 0 || depth > limit || columns < 0 || columns > limit) {
    node.fail(fmt::format("K is {} and N is {}; both must be from 0 to {}", depth, columns, limit));
  }
  if (bits < 1 || bits > 8) node.fail(fmt::format("bits is {}; it must be from 1 to 8", bits));
  if (block_size < 8 || block_size > limit || block_size % 8 != 0) {
    node.fail(fmt::format("block_size is {}; it must be a multiple of 8 from 8 to {}", block_size, limit));
  }
}

}  // namespace onnxray::ops
