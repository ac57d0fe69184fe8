// Spelled-out LayerNormalization and RMSNormalization. The first is the second of `x - mean(x)`, with a bias.

#include <algorithm>

#include "onnxray/buffer_length.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// `z` is `d` over its root mean square.
const std::string normalized = R"(
    variance = ReduceMean<keepdims=1, ...>(Pow(d, 2) | Mul(d, d), _?);
    v = shared Add(variance, epsilon);
    root = shared Sqrt(v);
    z = Div(d, root) | Mul(d, shared (Reciprocal(root) | Div(1, root) | Pow(v, -0.5)));)";

/// Over how many axes the node takes the mean, if they are the last ones; else 0.
int64_t trailing_axes(const RewriteContext& context, const Node& mean) {
  const Shape* shape = shape_of(context, mean.input(0));
  std::optional<Integers> axes = listed_integers(context, mean, "axes", 1);
  if (shape == nullptr || !axes || axes->size() > shape->size()) return 0;
  for (int64_t& axis : *axes) axis = axis < 0 ? -axis : std::ssize(*shape) - axis;
  std::ranges::sort(*axes);
  for (int64_t from_end = 1; const int64_t axis : *axes) {
    if (axis != from_end++) return 0;
  }
  return std::ssize(*axes);
}

bool give_axis_and_scale(Match& match, bool is_centered) {
  const RewriteContext& context = match.context();
  const int64_t axes = trailing_axes(context, *match.node("variance"));
  if (axes == 0 || (is_centered && trailing_axes(context, *match.node("mean")) != axes))
    return match.refuse("the means are not over the same last axes");
  const Shape row(match.shape("d")->end() - axes, match.shape("d")->end());
  // ONNX Runtime's operators refuse empty rows.
  if (!std::ranges::all_of(row, [&](const Dim& size) { return holds_at(context, match.root(), ge(size, 1)); }))
    return match.refuse("the rows may be empty");
  for (const Value* operand : {match["scale"], is_centered ? match["bias"] : nullptr}) {
    if (operand != nullptr && (shape_of(context, operand) == nullptr || *shape_of(context, operand) != row))
      return match.refuse(in_quotes(operand->name()) + " does not have the shape of a row");
  }
  match.give("axis", -axes);
  match.give("scale", match["scale"]);
  if (match["scale"] != nullptr) return true;
  constexpr int64_t most_ones = int64_t{1} << 18;
  const Dim count = product(row);
  if (!count.is_integer() || count.integer() > most_ones)
    return match.refuse("the rows are too long for a scale of ones");
  Sizes sizes;
  for (const Dim& size : row) sizes.push_back(size.integer());
  match.give("scale", tensor_of_reals(element_type_of(context, match["z"]), sizes,
                                      std::vector(buffer_length(count.integer()), 1.0)));
  return true;
}

void fuse_normalization(RewriteContext& context, Pattern pattern, bool is_centered) {
  // The operators compute in float, which is less than double.
  pattern.where("type(z) == 'float' or type(z) == 'float16'")
      .where("size(epsilon) == 1 and rank(epsilon) <= rank(d)")
      .where([=](Match& match) { return give_axis_and_scale(match, is_centered); })
      .apply(context, RoundingGuard(context, guarded_by_option(context)));
}

}  // namespace

void fuse_layer_norm(RewriteContext& context) {
  Pattern pattern("mean = ReduceMean<keepdims=1, ...>(x, _?); d = shared Sub(x, mean);" + normalized +
                      " Add(Mul(z, scale) | z, bias) | Mul(z, scale) | z",
                  "LayerNormalization<axis=$axis, epsilon=value(epsilon)>(x, $scale, bias)");
  if (!context.option<bool>("runtime_operators")) pattern.where("opset >= 17");
  fuse_normalization(context, pattern, true);
}

void fuse_rms_norm(RewriteContext& context) {
  const std::string call = "<axis=$axis, epsilon=value(epsilon)>(d, $scale)";
  const std::string older = context.option<bool>("runtime_operators") ? " | SimplifiedLayerNormalization" + call : "";
  fuse_normalization(context, Pattern(normalized + " Mul(z, scale) | z", "RMSNormalization" + call + older), false);
}

}  // namespace onnxray::rewrites
