// Bounds for convolution, pooling, normalization, resampling, attention and recurrent layers.

#include <cmath>

#include "onnx/ranges/groups.h"
#include "onnxray/opkit/normalization.h"
#include "onnxray/opkit/pooling.h"
#include "onnxray/opkit/recurrent.h"

namespace onnxray::ops {
namespace {

void bound_conv_transpose(RangeContext& node) {
  const ValueRange count = axis_size(node, 1, 0) * sizes_from(node, 1, 2);
  node.set_output(0, weighted_sum(node, with_zero(node.input(0)), 1, 1, count) + node.input(2));
}

// A window may miss the input altogether if it is dilated, or if the padding is as wide as the kernel.
void bound_max_pool(RangeContext& node) {
  const Sizes kernel = node.attribute<Sizes>("kernel_shape", {});
  const Sizes pads = node.attribute<Sizes>("pads", {});
  bool may_miss = std::ranges::any_of(node.attribute<Sizes>("dilations", {}), [](int64_t step) { return step > 1; }) ||
                  sizes_from(node, 0, 2).low == 0;
  for (size_t index = 0; index < pads.size() && !kernel.empty(); ++index)
    may_miss |= pads[index] >= kernel[index % kernel.size()];
  node.set_output(0, {may_miss ? -ValueRange::unbounded : node.input(0).low, node.input(0).high});
}

void bound_lp_pool(RangeContext& node) {
  const double p = pooling_power(node);
  double count = node.has_attribute("kernel_shape") ? 1 : sizes_from(node, 0, 2).high;
  for (const int64_t size : node.attribute<Sizes>("kernel_shape", {})) count *= static_cast<double>(size);
  if (p > 0) node.set_output(0, {0, std::pow(count, 1 / p) * node.input(0).magnitude()});
}

/// The channel's own number where the input is constant, otherwise the range of all.
class PerChannel {
 public:
  PerChannel(const RangeContext& node, size_t input) : all_(node.input(input)) {
    if (const Tensor* tensor = node.constant(input)) numbers_ = tensor->to_vector<double>();
  }
  [[nodiscard]] size_t size() const { return numbers_.size(); }
  ValueRange operator[](size_t channel) const { return channel < size() ? exactly(numbers_[channel]) : all_; }

 private:
  ValueRange all_;
  std::vector<double> numbers_;
};

void bound_batch_normalization(RangeContext& node) {
  const double epsilon = node.attribute<float>("epsilon");
  if (uses_batch_moments(node)) {
    const ValueRange count = axis_size(node, 0, 0) * hull(sizes_from(node, 0, 2), exactly(1));
    return node.set_output(0, normalized_range(node.input(0), count, epsilon, true) * node.input(1) + node.input(2));
  }
  const PerChannel scale(node, 1);
  const PerChannel bias(node, 2);
  const PerChannel mean(node, 3);
  const PerChannel variance(node, 4);
  const auto result = [&](size_t channel) {
    return (node.input(0) - mean[channel]) / root(variance[channel] + exactly(epsilon)) * scale[channel] +
           bias[channel];
  };
  ValueRange all = result(0);
  for (size_t channel = 1; channel < std::max({scale.size(), bias.size(), mean.size(), variance.size()}); ++channel)
    all = hull(all, result(channel));
  node.set_output(0, all);
}

void bound_normalization_over(RangeContext& node, const ValueRange& count) {
  const ValueRange normalized = normalized_range(node.input(0), count, node.attribute<float>("epsilon"), true);
  node.set_output(0, normalized * node.input(1) + node.input(2));
}

void bound_lrn(RangeContext& node) {
  const double bias = node.attribute<float>("bias");
  const double beta = node.attribute<float>("beta");
  if (bias > 0 && beta >= 0 && node.attribute<float>("alpha") >= 0)
    node.set_output(0, with_zero(node.input(0)) / exactly(std::pow(bias, beta)));
}

/// Cubic weights can be negative; those of the other modes make an average.
void bound_resampling(RangeContext& node) {
  if (node.attribute<std::string>("mode", "").ends_with("cubic")) return;
  node.set_output(0, hull(with_zero(node.input(0)), exactly(node.attribute<float>("extrapolation_value", 0))));
}

void bound_dropout(RangeContext& node) {
  const bool may_train = node.opset() < 7 || node.input(2).high > 0;
  if (!may_train) return node.set_output(0, node.input(0));
  const ValueRange ratio = node.has_input(1) ? node.input(1) : exactly(node.attribute<float>("ratio", 0.5F));
  node.set_output(0, hull(with_zero(node.input(0)), node.input(0) / (exactly(1) - ratio)));
}

// With the default activations, a state is a mix of the one before and a tanh.
void bound_recurrent(RangeContext& node) {
  const auto is_squashing = [](const std::string& name) { return name == "Sigmoid" || name == "Tanh"; };
  const auto activations = node.attribute<std::vector<std::string>>("activations", {});
  if (!std::ranges::all_of(activations, is_squashing)) return;
  for (size_t index = 0; node.definition().name == "GRU" && index < activations.size(); index += 2) {
    if (activations[index] != "Sigmoid") return;
  }
  for (const size_t output : {0, 1}) node.set_output(output, hull(up_to(1), node.input(5)));
  const double steps = axis_size(node, 0, is_batch_first(node) ? 1 : 0).high;
  if (node.attribute<int64_t>("input_forget", 0) == 0) node.set_output(2, up_to(node.input(6).magnitude() + steps));
}

void bound_attention(RangeContext& node) {
  const ValueRange values = hull(node.input(2), node.input(5));
  node.set_output(0, with_zero(values));
  node.set_output(1, hull(node.input(1), node.input(4)));
  node.set_output(2, values);
}

void bound_causal_conv(RangeContext& node) {
  const ValueRange samples = hull(node.input(0), node.input(3));
  const ValueRange sums = weighted_sum(node, samples, 1, 0, axis_size(node, 1, 2)) + node.input(2);
  node.set_output(0, node.attribute<std::string>("activation") == "none" ? sums : gated_range(sums, swish_floor));
  node.set_output(1, samples);
}

void bound_hamming_window(RangeContext& node) {
  if (node.opset() < 29) return node.set_output(0, up_to(1));
  node.set_output(0, exactly(node.attribute<float>("alpha")) + up_to(std::fabs(node.attribute<float>("beta"))));
}

void bound_rotary_embedding(RangeContext& node) {
  const ValueRange x = up_to(node.input(0).magnitude());
  node.set_output(0, hull(x, x * node.input(1) + x * node.input(2)));
}

}  // namespace

void bound_layers(Registry& registry) {
  const auto bound = [&](std::initializer_list<std::string_view> names, const RangeRule& rule) {
    bound_by(registry, "", names, rule);
  };
  bound({"Conv"}, [](RangeContext& node) { node.set_output(0, convolution_range(node)); });
  bound({"ConvTranspose"}, bound_conv_transpose);
  bound({"MaxPool", "GlobalMaxPool"}, bound_max_pool);
  bound({"AveragePool", "GlobalAveragePool", "MaxRoiPool", "RoiAlign"},
        [](RangeContext& node) { node.set_output(0, with_zero(node.input(0))); });
  bound({"LpPool", "GlobalLpPool"}, bound_lp_pool);
  bound({"BatchNormalization"}, bound_batch_normalization);
  bound({"InstanceNormalization"}, [](RangeContext& node) { bound_normalization_over(node, sizes_from(node, 0, 2)); });
  bound({"GroupNormalization"}, [](RangeContext& node) {
    bound_normalization_over(
        node, sizes_from(node, 0, 1) / exactly(static_cast<double>(node.attribute<int64_t>("num_groups"))));
  });
  bound({"LayerNormalization"}, [](RangeContext& node) { bound_layer_normalization(node, true); });
  bound({"RMSNormalization"}, [](RangeContext& node) { bound_layer_normalization(node, false); });
  bound({"MeanVarianceNormalization"}, [](RangeContext& node) {
    if (node.attribute<float>("epsilon", 0) >= 0) node.set_output(0, up_to(std::sqrt(sizes_from(node, 0, 0).high)));
  });
  bound({"LpNormalization"}, [](RangeContext& node) { node.set_output(0, up_to(1)); });
  bound({"LRN"}, bound_lrn);
  bound({"GridSample", "Resize", "Upsample"}, bound_resampling);
  bound({"Dropout"}, bound_dropout);
  bound({"GRU", "LSTM", "RNN"}, bound_recurrent);
  bound({"Attention"}, bound_attention);
  bound({"RotaryEmbedding"}, bound_rotary_embedding);
  bound({"CausalConvWithState"}, bound_causal_conv);
  bound({"HammingWindow"}, bound_hamming_window);
  bound({"BlackmanWindow", "HannWindow", "MelWeightMatrix"}, [](RangeContext& node) { node.set_output(0, up_to(1)); });
}

}  // namespace onnxray::ops
