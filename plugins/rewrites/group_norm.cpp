// Reshape, InstanceNormalization, Reshape, and a scale and shift for each channel, into GroupNormalization.
// It runs only on request: ONNX Runtime computes that operator less exactly, and refuses an empty batch.

#include "onnxray/buffer_length.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

bool give_channel_parameters(Match& match) {
  constexpr int64_t most_channels = int64_t{1} << 20;
  const RewriteContext& context = match.context();
  const Shape& shape = *match.shape("x");
  const int64_t channels = shape[1].is_integer() ? shape[1].integer() : 0;
  if (channels == 0 || channels > most_channels) return match.refuse("the channels are not a fixed, modest number");
  const auto per_channel = [&](const char* name, double neutral) {
    return match[name] == nullptr ? std::vector(buffer_length(channels), neutral)
                                  : along_axis(context, match[name], shape.size(), 1, channels);
  };
  const auto group_scale = constant_reals(context, match["s"]);
  const auto group_bias = constant_reals(context, match["t"]);
  auto scale = per_channel("gamma", 1);
  auto bias = per_channel("beta", 0);
  if (!group_scale || !group_bias || !scale || !bias)
    return match.refuse("a parameter is no constant for each channel");
  const ElementType type = element_type_of(context, match["x"]);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int64_t group = channel / (channels / std::ssize(*group_scale));
    (*bias)[channel] += (*group_bias)[group] * (*scale)[channel];
    (*scale)[channel] *= (*group_scale)[group];
    if (!holds_in_full(type, (*scale)[channel]) || !holds_in_full(type, (*bias)[channel]))
      return match.refuse("a parameter would be out of range");
  }
  match.give("scale", tensor_of_reals(type, {channels}, *scale));
  match.give("bias", tensor_of_reals(type, {channels}, *bias));
  return true;
}

}  // namespace

void fuse_group_norm(RewriteContext& context) {
  Pattern(R"(groups = shared Reshape<...>(x, _);
             z = Reshape<...>(InstanceNormalization<epsilon=e>(groups, s, t), _);
             Add(Mul(z, gamma) | z, beta) | Mul(z, gamma) | z)",
          "GroupNormalization<epsilon=e, num_groups=size(s)>(x, $scale, $bias)")
      .where("opset >= 21")  // the form of opset 18 is deprecated, and onnx's checker refuses it
      .where("type(x) == 'float' or type(x) == 'float16'")
      .where("rank(x) >= 3 and rank(groups) >= 3 and shape(z) == shape(x)")
      .where("shape(groups)[:2] == [shape(x)[0], size(s)] and size(t) == size(s) and shape(x)[1] % size(s) == 0")
      .where(give_channel_parameters)
      .apply(context);
}

}  // namespace onnxray::rewrites
