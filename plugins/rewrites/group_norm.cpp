// Reshape, InstanceNormalization, Reshape, and a scale and shift for each channel, into GroupNormalization.
// It runs only on request: ONNX Runtime computes that operator less exactly, and refuses an empty batch.

#include <algorithm>

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// The form of opset 18 is deprecated, and onnx's checker refuses it.
constexpr int first_opset_with_group_norm = 21;

bool fuse_groups(RewriteContext& context, const RoundingGuard& rounding, const Node& norm) {
  if (!is_op(context, &norm, "InstanceNormalization") || norm.opset() < first_opset_with_group_norm) return false;
  const Node* split = made_by(context, norm.input(0), "Reshape");
  const Node* last = only_reader(context, norm.output(0), "Reshape");
  if (split == nullptr || last == nullptr || !same_shape(context, norm, split->input(0), last->output(0))) return false;
  const Value* x = split->input(0);
  const Shape& shape = *shape_of(context, x);
  const Shape* grouped = shape_of(context, norm.input(0));
  const ElementType type = element_type_of(context, x);
  const auto group_scale = constant_reals(context, norm.input(1));
  const auto group_bias = constant_reals(context, norm.input(2));
  if (grouped == nullptr || grouped->size() < 3 || shape.size() < 3 || !shape[1].is_integer() || !group_scale ||
      !group_bias || !same_size(context, norm, shape[0], (*grouped)[0]) ||
      (type != ElementType::Float && type != ElementType::Float16)) {
    return false;
  }
  constexpr int64_t most_channels = int64_t{1} << 20;
  const int64_t channels = shape[1].integer();
  const int64_t groups = std::ssize(*group_scale);
  if (groups == 0 || channels == 0 || channels > most_channels || channels % groups != 0 || (*grouped)[1] != groups ||
      std::ssize(*group_bias) != groups) {
    return false;
  }

  std::vector<double> scale;
  std::vector<double> bias;
  for (int64_t channel = 0; channel < channels; ++channel) {
    scale.push_back((*group_scale)[channel / (channels / groups)]);
    bias.push_back((*group_bias)[channel / (channels / groups)]);
  }
  // Takes in the next node if it is this operator with a number for each channel, and gives those.
  const auto absorb = [&](std::string_view op_type, double neutral) {
    const Node* next = only_reader(context, last->output(0), op_type);
    const auto numbers = next == nullptr
                             ? std::nullopt
                             : along_axis(context, other_input(*next, last->output(0)), shape.size(), 1, channels);
    if (numbers) last = next;
    return numbers.value_or(std::vector<double>(channels, neutral));
  };
  const std::vector<double> factors = absorb("Mul", 1);
  const std::vector<double> shifts = absorb("Add", 0);
  for (int64_t channel = 0; channel < channels; ++channel) {
    scale[channel] *= factors[channel];
    bias[channel] = bias[channel] * factors[channel] + shifts[channel];
  }
  const auto is_in_range = [type](double number) { return holds_in_full(type, number); };
  if (!rounding.allows(*last) || !std::ranges::all_of(scale, is_in_range) || !std::ranges::all_of(bias, is_in_range))
    return false;
  Model& model = context.model();
  become(model, *last, "GroupNormalization",
         {x, add_constant(model, *last, "scale", tensor_of_reals(type, {channels}, scale)),
          add_constant(model, *last, "bias", tensor_of_reals(type, {channels}, bias))},
         {{"epsilon", attribute_or(norm, "epsilon", 1e-5F)}, {"num_groups", groups}});
  return true;
}

}  // namespace

void fuse_group_norm(RewriteContext& context) {
  const RoundingGuard rounding(context);
  for_each_node(context, [&](const Node& node) { return fuse_groups(context, rounding, node); });
}

}  // namespace onnxray::rewrites
