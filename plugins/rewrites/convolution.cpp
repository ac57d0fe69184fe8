// Rewrites that take a neighbour into a Conv.

#include <algorithm>
#include <cmath>

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr size_t leading_axes = 2;  // batch and channels

/// What a Pad with zeros adds: the beginnings of all `rank` axes, then their ends.
std::optional<Integers> zero_padding(const RewriteContext& context, const Node& pad, int64_t rank) {
  if (attribute_or<std::string>(pad, "mode", "constant") != "constant" || attribute_or(pad, "value", 0.0F) != 0) {
    return std::nullopt;
  }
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

bool take_pad(RewriteContext& context, Node& conv) {
  const Node* pad = is_op(context, &conv, "Conv") ? made_by(context, conv.input(0), "Pad") : nullptr;
  const Shape* weights = pad == nullptr ? nullptr : shape_of(context, conv.input(1));
  if (weights == nullptr || weights->size() <= leading_axes) return false;
  const size_t rank = weights->size();
  const size_t spatial = rank - leading_axes;
  const auto auto_pad = attribute_or<std::string>(conv, "auto_pad", "NOTSET");
  const std::optional<Integers> added = zero_padding(context, *pad, static_cast<int64_t>(rank));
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
  conv.remove_attribute("auto_pad");
  conv.set_attribute("pads", pads);
  redirect(context.model(), conv, 0, *pad->input(0));
  return true;
}

bool uses_stored_statistics(const Node& norm) {
  constexpr int first_opset_without_is_test = 7;
  return std::ranges::count(norm.outputs().subspan(1), nullptr) == std::ssize(norm.outputs()) - 1 &&
         attribute_or<int64_t>(norm, "training_mode", 0) == 0 && attribute_or<int64_t>(norm, "spatial", 1) == 1 &&
         (norm.opset() >= first_opset_without_is_test || attribute_or<int64_t>(norm, "is_test", 0) != 0);
}

bool take_batch_norm(RewriteContext& context, const RoundingGuard& rounding, const Node& conv) {
  const Node* norm =
      is_op(context, &conv, "Conv") ? only_reader(context, conv.output(0), "BatchNormalization") : nullptr;
  if (norm == nullptr || norm->input(0) != conv.output(0) || !uses_stored_statistics(*norm)) return false;
  const TensorPtr stored = stored_constant(context, conv.input(1));
  if (!stored || stored->shape().empty() || stored->size() == 0) return false;
  // A narrower type would round the new weights too coarsely.
  const ElementType type = stored->element_type();
  if ((type != ElementType::Float && type != ElementType::Double) || !rounding.allows(*norm)) return false;
  const int64_t channels = stored->shape()[0];
  auto weights = constant_reals(context, conv.input(1));
  auto bias = conv.input(2) == nullptr ? std::vector<double>(channels) : constant_reals(context, conv.input(2));
  const auto scale = constant_reals(context, norm->input(1));
  const auto shift = constant_reals(context, norm->input(2));
  const auto mean = constant_reals(context, norm->input(3));
  const auto variance = constant_reals(context, norm->input(4));
  const auto fits = [&](const auto& list) { return list && std::ssize(*list) == channels; };
  if (!weights || !fits(bias) || !fits(scale) || !fits(shift) || !fits(mean) || !fits(variance)) return false;

  const double epsilon = attribute_or(*norm, "epsilon", 1e-5F);
  const int64_t per_channel = stored->size() / channels;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double factor = (*scale)[channel] / std::sqrt((*variance)[channel] + epsilon);
    for (double& weight : std::span(*weights).subspan(channel * per_channel, per_channel)) weight *= factor;
    (*bias)[channel] = ((*bias)[channel] - (*mean)[channel]) * factor + (*shift)[channel];
  }
  const auto is_in_range = [type](double number) { return holds_in_full(type, number); };
  if (!std::ranges::all_of(*weights, is_in_range) || !std::ranges::all_of(*bias, is_in_range)) return false;

  Model& model = context.model();
  const std::string name = conv.name();
  become(model, *norm, "Conv",
         {conv.input(0), add_constant(model, conv, "weight", tensor_of_reals(type, stored->shape(), *weights)),
          add_constant(model, conv, "bias", tensor_of_reals(type, {channels}, *bias))},
         {conv.attributes().begin(), conv.attributes().end()});
  model.edit(*norm).set_name(name);
  return true;
}

}  // namespace

void fuse_conv_pad(RewriteContext& context) {
  for_each_node(context, [&](Node& node) { return take_pad(context, node); });
}

void fuse_conv_batch_norm(RewriteContext& context) {
  const RoundingGuard rounding(context);
  for_each_node(context, [&](const Node& node) { return take_batch_norm(context, rounding, node); });
}

}  // namespace onnxray::rewrites
