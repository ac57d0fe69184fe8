// Rewrites that take a neighbour into a Conv.

#include <algorithm>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr size_t leading_axes = 2;  // batch and channels

/// What a Pad with zeros adds: the beginnings of all `rank` axes, then their ends.
std::optional<Integers> zero_padding(const RewriteContext& context, const Node& pad, int64_t rank) {
  if (pad.input(2) != nullptr && constant_reals(context, pad.input(2)) != std::vector<double>{0}) return std::nullopt;
  std::optional<Integers> listed = listed_integers(context, pad, "pads", 1);
  if (!listed || pad.input(3) == nullptr) return listed && std::ssize(*listed) == 2 * rank ? listed : std::nullopt;
  const std::optional<Integers> axes = known_integers(context, pad.input(3));
  if (!axes || listed->size() != 2 * axes->size()) return std::nullopt;
  Integers pads(2 * rank);
  for (size_t i = 0; i < axes->size(); ++i) {
    const int64_t axis = (*axes)[i] < 0 ? (*axes)[i] + rank : (*axes)[i];
    if (axis < 0 || axis >= rank) return std::nullopt;
    pads[axis] = (*listed)[i];
    pads[rank + axis] = (*listed)[axes->size() + i];
  }
  return pads;
}

bool give_pads(Match& match) {
  const Node& conv = match.root();
  const size_t rank = match.shape("w")->size();
  const size_t spatial = rank - leading_axes;
  const auto auto_pad = attribute_or<std::string>(conv, "auto_pad", "NOTSET");
  const std::optional<Integers> added =
      zero_padding(match.context(), *match.node("padded"), static_cast<int64_t>(rank));
  Integers pads = auto_pad == "VALID" ? Integers(2 * spatial) : attribute_or(conv, "pads", Integers(2 * spatial));
  if (!added || (auto_pad != "NOTSET" && auto_pad != "VALID") || pads.size() != 2 * spatial) return false;
  for (size_t i = 0; i < added->size(); ++i) {
    const int64_t amount = (*added)[i];
    const size_t axis = i % rank;
    if (amount < 0 || (axis < leading_axes && amount != 0)) return false;
    if (axis < leading_axes) continue;
    int64_t& total = pads[i / rank * spatial + axis - leading_axes];
    if (__builtin_add_overflow(total, amount, &total)) return false;
  }
  match.give("pads", pads);
  match.give("none", AttributeValue());
  return true;
}

bool give_scaled_weights(Match& match) {
  const RewriteContext& context = match.context();
  const TensorPtr stored = stored_constant(context, match["w"]);
  if (!stored) return match.refuse("the weights are no stored constant");
  const int64_t channels = stored->shape()[0];
  const std::optional<ScaleShift> norm = batch_norm_of(context, match.root(), channels);
  auto bias = match["b"] == nullptr ? std::vector<double>(channels) : constant_reals(context, match["b"]);
  auto weights = norm ? constant_reals(context, match["w"]) : std::nullopt;
  if (!weights || !bias || std::ssize(*bias) != channels)
    return match.refuse("it trains, or a parameter is no constant");

  const int64_t per_channel = stored->size() / channels;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double factor = norm->scale[channel];
    for (double& weight : std::span(*weights).subspan(channel * per_channel, per_channel)) weight *= factor;
    (*bias)[channel] = (*bias)[channel] * factor + norm->shift[channel];
  }
  const auto is_in_range = [&](double number) { return holds_in_full(stored->element_type(), number); };
  if (!std::ranges::all_of(*weights, is_in_range) || !std::ranges::all_of(*bias, is_in_range))
    return match.refuse("a weight would be out of range");
  match.give("weight", tensor_of_reals(stored->element_type(), stored->shape(), *weights));
  match.give("bias", tensor_of_reals(stored->element_type(), {channels}, *bias));
  return true;
}

}  // namespace

void fuse_conv_pad(RewriteContext& context) {
  Pattern("padded = shared Pad<pads=_>(x, ...); y = Conv<...>(padded, w, b?)",
          "Conv<...y, pads=$pads, auto_pad=$none>(x, w, b)")
      .where(rank("w") > 2)
      .where(give_pads)
      .exact()
      .apply(context);
}

void fuse_conv_batch_norm(RewriteContext& context) {
  Pattern("conv = Conv<...>(x, w, b?); BatchNormalization<...>(conv, ...)", "Conv<...conv>(x, $weight, $bias)")
      .where("type(w) == 'float' or type(w) == 'double'")  // a narrower type would round the new weights too coarsely
      .where("rank(w) > 0 and size(w) > 0")
      .where(give_scaled_weights)
      .apply(context);
}

}  // namespace onnxray::rewrites
