// Fused gates of recent language models.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "families.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/normalization.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_gated_add(ShapeContext& node) {
  node.require_same_type({0, 1, 2});
  Shape shape = node.input(0).with_min_rank(1).shape();
  require_fit(node, 1, shape, "Y");
  node.set_shape(0, shape);
  shape.back() = 1;
  require_fit(node, 2, shape, "the gate");
}

void run_gated_add(KernelContext& node) {
  Tensor output = node.output(0);
  auto values = node.input(0).to_vector<double>();
  const auto y = node.input(1).to_vector<double>();
  const auto gates = node.input(2).to_vector<double>();
  for (size_t at = 0; at < values.size(); ++at)
    values[at] += round_to(output.element_type(), y[at] * gates[at / output.shape().back()]);
  output.assign(values);
}

void infer_scaled_silu(ShapeContext& node) {
  require_count(node, 1, 1, "the scale");
  keep_shape(node);
}

void run_scaled_silu(KernelContext& node) {
  const ElementType type = node.input(0).element_type();
  const double scale = node.has_input(1) ? node.input(1).item<double>() : node.attribute<float>("alpha");
  auto values = node.input(0).to_vector<double>();
  for (double& value : values) {
    value = round_to(type, scale * value);
    value *= round_to(type, sigmoid(value));
  }
  node.output(0).assign(values);
}

void infer_gated_rms_norm(ShapeContext& node) {
  node.require_same_type({0, 1, 2});
  const Shape& x = node.input(0).with_min_rank(1).shape();
  node.set_shape(0, x);
  require_fit(node, 2, x, "the gate");
  const Dim width = node.input(1).element_count();
  node.require(ge(width, 1), "the scale must not be empty");
  node.require(divisible(x.back(), width), "the scale's length must divide the last axis");
}

void run_gated_rms_norm(KernelContext& node) {
  auto values = node.input(0).to_vector<double>();
  const auto scales = node.input(1).to_vector<double>();
  const auto gates = node.input(2).to_vector<double>();
  const bool is_sigmoid = choice_of(node, "activation", {"silu", "swish", "sigmoid"}) == 2;
  normalize_rms(values, {std::ssize(values) / std::ssize(scales), std::ssize(scales)}, 1,
                node.attribute<float>("epsilon"));
  for (size_t at = 0; at < values.size(); ++at)
    values[at] *= scales[at % scales.size()] * (is_sigmoid ? sigmoid(gates[at]) : swish(gates[at]));
  node.output(0).assign(values);
}

void infer_attention_gate(ShapeContext& node) {
  const Shape& a = node.input(0).with_min_rank(1).shape();
  require_count(node, 1, a.back(), "dt_bias");
  require_count(node, 2, a.back(), "decay_scale");
  if (node.has_output(1) && !node.has_input(3)) node.fail("the output beta needs the input b");
  if (node.has_output(1)) require_fit(node, 3, a, "b");
  node.set_shape(0, a);
  node.set_shape(1, a);
}

void run_attention_gate(KernelContext& node) {
  auto decays = node.input(0).to_vector<double>();
  const auto scales = node.input(2).to_vector<double>();
  add_repeated(decays, node, 1);
  for (size_t at = 0; at < decays.size(); ++at) decays[at] = scales[at % scales.size()] * softplus(decays[at]);
  auto rates = node.has_output(1) ? node.input(3).to_vector<double>() : std::vector<double>();
  std::ranges::transform(rates, rates.begin(), sigmoid);
  node.output(0).assign(decays);
  store(node, 1, rates);
}

namespace engram_input {
enum : size_t { key, query, value, key_scale, query_scale, result_scale };
}

void infer_engram_gate(ShapeContext& node) {
  using namespace engram_input;
  const Shape& shape = node.input(key).with_rank(4).shape();
  require_fit(node, query, shape, "the query");
  require_fit(node, value, {shape[0], shape[1], shape[3]}, "the value");
  for (const size_t scale : {key_scale, query_scale, result_scale})
    require_fit(node, scale, {shape[2], shape[3]}, "a norm's scale");
  if (node.has_output(1) && !node.has_input(result_scale)) node.fail("gated_value_normed needs conv_norm_scale");
  node.set_shape(0, shape);
  node.set_shape(1, shape);
}

void run_engram_gate(KernelContext& node) {
  using namespace engram_input;
  const Sizes& shape = node.input(key).shape();
  if (element_count(shape) == 0) return;
  const auto normalized = [&](std::vector<double> x, size_t scale) {
    normalize_rms(x, shape, 3, node.attribute<float>("epsilon"));
    scale_and_shift(x, shape, node.input(scale), nullptr);
    return x;
  };
  const auto keys = normalized(node.input(key).to_vector<double>(), key_scale);
  const auto queries = normalized(node.input(query).to_vector<double>(), query_scale);
  const auto values = node.input(value).to_vector<double>();
  const int64_t width = shape[3];
  std::vector<double> results;
  for (int64_t row = 0; row * width < std::ssize(keys); ++row) {
    const double* first = &keys[row * width];
    const double match = std::inner_product(first, first + width, &queries[row * width], 0.0) / std::sqrt(width);
    const double gate = sigmoid(match == 0 ? 0 : std::copysign(std::sqrt(std::max(std::fabs(match), 1e-6)), match));
    for (int64_t at = 0; at < width; ++at) results.push_back(gate * values[row / shape[2] * width + at]);
  }
  node.output(0).assign(results);
  if (node.has_output(1)) store(node, 1, normalized(results, result_scale));
}

}  // namespace

void register_gates(Registry& registry) {
  define(registry, "GatedAdd").inputs(3).may_overwrite({0, 1}).shape(infer_gated_add).kernel(run_gated_add);
  define(registry, "ScaledSiLU")
      .inputs(1, 2)
      .attribute("alpha", 1.0F)
      .may_overwrite({0})
      .shape(infer_scaled_silu)
      .kernel(run_scaled_silu);
  define(registry, "GatedRMSNorm")
      .inputs(3)
      .attribute("activation", "silu")
      .attribute("epsilon", 1e-5F)
      .may_overwrite({0, 2})
      .shape(infer_gated_rms_norm)
      .kernel(run_gated_rms_norm);
  define(registry, "LinearAttentionGate")
      .inputs(3, 4)
      .outputs(1, 2)
      .may_overwrite({0})
      .shape(infer_attention_gate)
      .kernel(run_attention_gate);
  // The gate jumps where the match of key and query changes its sign.
  define(registry, "EngramGate")
      .inputs(5, 6)
      .outputs(1, 2)
      .attribute("epsilon", 1e-5F)
      .continuous({engram_input::value, engram_input::result_scale})
      .shape(infer_engram_gate)
      .kernel(run_engram_gate);
}

}  // namespace onnxray::ops::microsoft
