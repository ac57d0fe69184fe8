// MoE and QMoE: each token passes through the two-layer networks that a router picks for it.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "families.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/normalization.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

/// The inputs of one layer of all experts. Its weights lie in memory as [experts, outputs, inputs], though older
/// models declare the last two axes the other way round.
struct ExpertLayer {
  size_t weights;
  size_t bias;
  size_t scales = Operator::many;
  size_t zero_points = Operator::many;
};
/// The first layer, the second, and the optional one whose result multiplies the activation.
using ExpertLayers = std::array<ExpertLayer, 3>;
constexpr ExpertLayers float_layers = {{{2, 3}, {4, 5}, {6, 7}}};
constexpr ExpertLayers quantized_layers = {{{2, 4, 3, 11}, {5, 7, 6, 12}, {8, 10, 9, 13}}};
constexpr size_t mixing_weights_input = 14;

int64_t weights_per_element(const NodeContext& node, const ExpertLayer& layer) {
  if (layer.scales == Operator::many) return 1;
  const int64_t bits = node.attribute<int64_t>("expert_weight_bits");
  if (bits != 2 && bits != 4 && bits != 8)
    node.fail(fmt::format("expert_weight_bits is {}; it must be 2, 4 or 8", bits));
  return 8 / bits;
}

/// Whether the first layer gives both the gate and the value of SwiGLU or GeGLU.
bool is_fused_gate(const NodeContext& node, const ExpertLayers& layers) {
  const std::string& name = node.attribute<std::string>("activation_type");
  return (name == "swiglu" || name == "geglu") && !node.has_input(layers[2].weights);
}

void require_expert_layer(ShapeContext& node, const ExpertLayer& layer, const Dim& experts, const Dim& outputs,
                          const Dim& inputs) {
  if (!node.has_input(layer.weights)) return;
  const int64_t packing = weights_per_element(node, layer);
  node.require_equal(node.input(layer.weights).with_rank(3).element_count() * packing, experts * outputs * inputs,
                     "the number of a layer's weights and the one that is needed");
  require_fit(node, layer.bias, {experts, outputs}, "a layer's bias");
  if (layer.scales == Operator::many) return;
  require_type(node, layer.weights, {ElementType::UInt8});
  require_type(node, layer.zero_points, {ElementType::UInt8});
  if (!node.input(layer.scales).has_rank()) return;
  if (node.input(layer.scales).rank() == 2) {
    require_fit(node, layer.scales, {experts, outputs}, "a layer's scales");
    require_fit(node, layer.zero_points, {experts, ceil_div(outputs, packing)}, "a layer's zero points");
  } else {
    const Dim blocks = node.has_attribute("block_size") ? ceil_div(inputs, count_attribute(node, "block_size")) : 1;
    require_fit(node, layer.scales, {experts, outputs, blocks}, "a layer's scales");
    require_fit(node, layer.zero_points, {experts, outputs, ceil_div(blocks, packing)}, "a layer's zero points");
  }
}

void infer_experts(ShapeContext& node, const ExpertLayers& layers) {
  keep_shape(node);
  const Shape& x = node.input(0).with_min_rank(2).shape();
  const Shape& second = node.input(layers[1].weights).with_rank(3).shape();
  const Dim& hidden = x.back();
  const Dim& experts = second[0];
  node.require(ge(hidden, 1), "the hidden size must be positive");
  node.require(le(count_attribute(node, "k"), experts), "k must be at most the number of experts");
  const Shape routes = {product(std::span(x).first(x.size() - 1)), experts};
  require_fit(node, 1, routes, "router_probs");
  require_fit(node, mixing_weights_input, routes, "router_weights");
  const Dim inner = floor_div(second[1] * second[2] * weights_per_element(node, layers[1]), hidden);
  // Products of several symbols would make requirements that nobody can read; a run checks them with its sizes.
  if (!inner.is_integer()) return;
  require_expert_layer(node, layers[0], experts, is_fused_gate(node, layers) ? 2 * inner : inner, hidden);
  require_expert_layer(node, layers[1], experts, hidden, inner);
  require_expert_layer(node, layers[2], experts, inner, hidden);
}

/// One expert's weights as [outputs, inputs].
std::vector<double> expert_weights(const KernelContext& node, const ExpertLayer& layer, int64_t expert,
                                   int64_t inputs) {
  const auto own = [&](size_t input) { return part_of(node.input(input), 0, expert, 1); };
  const Tensor stored = own(layer.weights);
  if (layer.scales == Operator::many) return stored.to_vector<double>();
  const int64_t packing = weights_per_element(node, layer);
  const int64_t bits = 8 / packing;
  const Tensor scale_tensor = own(layer.scales);
  const bool blocked = scale_tensor.rank() == 3;
  const int64_t blocks = blocked ? scale_tensor.shape()[2] : 1;
  const int64_t block_size = blocked ? node.attribute<int64_t>("block_size", inputs) : inputs;
  const int64_t zeros_per_row = blocked ? (blocks + packing - 1) / packing * packing : 1;
  const auto scales = scale_tensor.to_vector<double>();
  const Tensor zeros = node.has_input(layer.zero_points) ? own(layer.zero_points) : Tensor();
  std::vector<double> weights(buffer_length(stored.size() * packing));
  for (int64_t at = 0; at < std::ssize(weights); ++at) {
    const int64_t row = at / inputs;
    const int64_t block = at % inputs / block_size;
    const int zero =
        zeros.size() > 0 ? packed_number(zeros.bytes().data(), row * zeros_per_row + block, bits) : 1 << (bits - 1);
    weights[at] = (packed_number(stored.bytes().data(), at, bits) - zero) * scales[row * blocks + block];
  }
  return weights;
}

std::vector<double> apply_layer(const KernelContext& node, const ExpertLayer& layer, int64_t expert,
                                const std::vector<double>& x, int64_t rows, int64_t outputs) {
  const int64_t inputs = std::ssize(x) / rows;
  const auto weights = expert_weights(node, layer, expert, inputs);
  std::vector<double> y(buffer_length(rows * outputs));
  gemm(Matrix::of(x.data(), rows, inputs), Matrix::of(weights.data(), outputs, inputs).transposed(), y.data());
  if (!node.has_input(layer.bias)) return y;
  const auto bias = part_of(node.input(layer.bias), 0, expert, 1).to_vector<double>();
  for (size_t at = 0; at < y.size(); ++at) y[at] += bias[at % outputs];
  return y;
}

/// The activation of a gate and the linear part that multiplies it, which is 1 if there is none.
std::function<double(double, double)> expert_activation(const NodeContext& node) {
  const std::string& name = node.attribute<std::string>("activation_type");
  if (name == "relu") return [](double gate, double linear) { return relu(gate) * linear; };
  if (name == "relu2") return [](double gate, double linear) { return relu(gate) * relu(gate) * linear; };
  if (name == "gelu" || name == "geglu") return [](double gate, double linear) { return gelu_tanh(gate) * linear; };
  if (name == "silu") return [](double gate, double linear) { return swish(gate) * linear; };
  if (name == "identity") return std::multiplies<>();
  if (name != "swiglu") node.fail(fmt::format("{} is no activation of an expert", in_quotes(name)));
  const double alpha = node.attribute<float>("activation_alpha");
  const double beta = node.attribute<float>("activation_beta");
  const double limit = node.attribute<float>("swiglu_limit", std::numeric_limits<float>::infinity());
  return [=](double gate, double linear) {
    return swish(std::min(gate, limit), alpha) * (clip(linear, -limit, limit) + beta);
  };
}

std::vector<double> apply_expert(const KernelContext& node, const ExpertLayers& layers, int64_t expert,
                                 const std::vector<double>& x, int64_t hidden) {
  const int64_t rows = std::ssize(x) / hidden;
  const Tensor& second = node.input(layers[1].weights);
  const int64_t inner = second.size() / second.shape()[0] * weights_per_element(node, layers[1]) / hidden;
  const bool fused = is_fused_gate(node, layers);
  const bool interleaved = node.attribute<int64_t>("swiglu_fusion") != 2;
  const auto activation = expert_activation(node);
  const auto first = apply_layer(node, layers[0], expert, x, rows, fused ? 2 * inner : inner);
  auto middle = node.has_input(layers[2].weights) ? apply_layer(node, layers[2], expert, x, rows, inner)
                                                  : std::vector<double>(buffer_length(rows * inner), 1);
  for (int64_t at = 0; at < rows * inner; ++at) {
    const int64_t gate = interleaved ? 2 * at : at + at / inner * inner;
    middle[at] =
        fused ? activation(first[gate], first[gate + (interleaved ? 1 : inner)]) : activation(first[at], middle[at]);
  }
  return apply_layer(node, layers[1], expert, middle, rows, hidden);
}

/// The share of the sparse mixer's choice: its softmax among the experts that are left and within 2% of it.
double sparse_mixer_share(std::span<const double> logits, const std::vector<bool>& taken, int64_t chosen) {
  double total = 0;
  for (size_t expert = 0; expert < logits.size(); ++expert) {
    const double gap = logits[chosen] - logits[expert];
    if (!taken[expert] && gap <= 0.02 * std::max(std::fabs(logits[expert]), logits[chosen])) total += std::exp(-gap);
  }
  return 1 / total;
}

/// For each token and expert, the share of its result; 0 unless the expert is among the token's best k.
std::vector<double> route_tokens(const KernelContext& node, bool quantized) {
  const Sizes& shape = node.input(1).shape();
  const int64_t experts = shape[1];
  const auto logits = node.input(1).to_vector<double>();
  auto weights = logits;
  softmax_along(weights, shape, 1);
  if (node.has_input(mixing_weights_input)) weights = node.input(mixing_weights_input).to_vector<double>();
  const bool sparse = node.flag("use_sparse_mixer");
  // QMoE takes the softmax of the chosen experts alone.
  const bool normalize = node.flag("normalize_routing_weights") || (quantized && !node.has_input(mixing_weights_input));
  std::vector<double> shares(logits.size());
  for (int64_t first = 0; first < std::ssize(logits); first += experts) {
    const auto own = std::span(logits).subspan(first, experts);
    std::vector<bool> taken(experts);
    double total = 0;
    for (int64_t pick = node.attribute<int64_t>("k"); pick > 0; --pick) {
      int64_t best = -1;
      for (int64_t expert = 0; expert < experts; ++expert) {
        if (!taken[expert] && (best < 0 || own[expert] > own[best])) best = expert;
      }
      total += shares[first + best] = sparse ? sparse_mixer_share(own, taken, best) : weights[first + best];
      taken[best] = true;
    }
    if (!normalize || sparse || total == 0) continue;
    for (int64_t expert = 0; expert < experts; ++expert) shares[first + expert] /= total;
  }
  return shares;
}

void run_experts(KernelContext& node, const ExpertLayers& layers) {
  if (node.attribute<int64_t>("weights_prepacked", 0) > 0)
    node.fail("weights_prepacked is set, and the layout of such weights is not known");
  const auto x = node.input(0).to_vector<double>();
  const int64_t hidden = node.input(0).shape().back();
  const Sizes& routes = node.input(1).shape();
  const auto shares = route_tokens(node, layers[0].scales != Operator::many);
  std::vector<double> y(x.size());
  for (int64_t expert = 0; !x.empty() && expert < routes[1]; ++expert) {
    Sizes tokens;
    std::vector<double> rows;
    for (int64_t token = 0; token < routes[0]; ++token) {
      if (shares[token * routes[1] + expert] == 0) continue;
      tokens.push_back(token);
      rows.insert(rows.end(), x.begin() + token * hidden, x.begin() + (token + 1) * hidden);
    }
    if (tokens.empty()) continue;
    const auto results = apply_expert(node, layers, expert, rows, hidden);
    for (int64_t at = 0; at < std::ssize(results); ++at) {
      const int64_t token = tokens[at / hidden];
      y[token * hidden + at % hidden] += shares[token * routes[1] + expert] * results[at];
    }
  }
  node.output(0).assign(y);
}

}  // namespace

void register_experts(Registry& registry) {
  const auto mixture = [&](std::string_view name, const ExpertLayers& layers) {
    return define(registry, name)
        .attribute("k", 1)
        .attribute("normalize_routing_weights", 0)
        .attribute("use_sparse_mixer", 0)
        .attribute("activation_type", "relu")
        .attribute("activation_alpha", 1.0F)
        .attribute("activation_beta", 0.0F)
        .attribute("swiglu_fusion", 0)
        .attributes({"swiglu_limit"})
        .shape([layers](ShapeContext& node) { infer_experts(node, layers); })
        .kernel([layers](KernelContext& node) { run_experts(node, layers); });
  };
  mixture("MoE", float_layers).inputs(3, 8);
  mixture("QMoE", quantized_layers)
      .inputs(4, 15)
      .attribute("expert_weight_bits", 4)
      .attributes({"accuracy_level", "block_size", "quant_type", "weights_prepacked"});
}

}  // namespace onnxray::ops::microsoft
