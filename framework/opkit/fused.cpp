#include "onnxray/opkit/fused.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "onnxray/opkit/activations.h"

namespace onnxray::ops {

FusedActivation FusedActivation::of(const NodeContext& node) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  static constexpr auto known = std::to_array<std::pair<std::string_view, FusedActivation>>({
      {"", {Kind::None}},
      {"Relu", {Kind::Relu}},
      {"LeakyRelu", {Kind::LeakyRelu, 0.01F}},
      {"ThresholdedRelu", {Kind::ThresholdedRelu, 1}},
      {"Elu", {Kind::Elu, 1}},
      {"Celu", {Kind::Celu, 1}},
      {"Selu", {Kind::Selu, 1.67326319F, 1.05070102F}},
      {"Clip", {Kind::Clip, -infinity, infinity}},
      {"Sigmoid", {Kind::Sigmoid}},
      {"HardSigmoid", {Kind::HardSigmoid, 0.2F, 0.5F}},
      {"HardSwish", {Kind::HardSwish}},
      {"Tanh", {Kind::Tanh}},
      {"ScaledTanh", {Kind::ScaledTanh, 1, 1}},
      {"Softplus", {Kind::Softplus}},
      {"ParametricSoftplus", {Kind::ParametricSoftplus, 1, 1}},
      {"Softsign", {Kind::Softsign}},
      {"Gelu", {Kind::Gelu}},
      {"FastGelu", {Kind::FastGelu}},
      {"QuickGelu", {Kind::QuickGelu, 1.702F}},
  });
  const auto name = node.attribute<std::string>("activation", "");
  const auto found = std::find_if(known.begin(), known.end(), [&](const auto& entry) { return entry.first == name; });
  if (found == known.end()) node.fail(fmt::format("{} is no activation that can be fused", in_quotes(name)));
  FusedActivation result = found->second;
  const auto listed = node.attribute<std::vector<float>>("activation_params", {});
  const std::string_view second = result.kind == Kind::Selu ? "activation_gamma" : "activation_beta";
  result.alpha = listed.empty() ? node.attribute<float>("activation_alpha", result.alpha) : listed[0];
  result.beta = listed.size() < 2 ? node.attribute<float>(second, result.beta) : listed[1];
  return result;
}

double FusedActivation::operator()(double x) const {
  switch (kind) {
    case Kind::None: break;
    case Kind::Relu: return relu(x);
    case Kind::LeakyRelu: return leaky_relu(x, alpha);
    case Kind::ThresholdedRelu: return thresholded_relu(x, alpha);
    case Kind::Elu: return elu(x, alpha);
    case Kind::Celu: return celu(x, alpha);
    case Kind::Selu: return selu(x, alpha, beta);
    case Kind::Clip: return clip(x, alpha, beta);
    case Kind::Sigmoid: return sigmoid(x);
    case Kind::HardSigmoid: return hard_sigmoid(x, alpha, beta);
    case Kind::HardSwish: return hard_swish(x);
    case Kind::Tanh: return std::tanh(x);
    case Kind::ScaledTanh: return alpha * std::tanh(beta * x);
    case Kind::Softplus: return softplus(x);
    case Kind::ParametricSoftplus: return alpha * softplus(beta * x);
    case Kind::Softsign: return softsign(x);
    case Kind::Gelu: return gelu(x);
    case Kind::FastGelu: return gelu_tanh(x);
    case Kind::QuickGelu: return swish(x, alpha);
  }
  return x;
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
