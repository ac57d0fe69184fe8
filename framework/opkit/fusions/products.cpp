// Conv, MatMul and BatchNormalization, each with what follows it, and the swish that may be among that.

#include <algorithm>
#include <array>

#include "chain.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

/// A backend may pad its input in memory, so huge paddings are left alone.
bool has_modest_window(const Node& conv) {
  constexpr int64_t limit = 4096;
  const auto is_modest = [](int64_t size) { return size <= limit; };
  return std::ranges::all_of(attribute_or(conv, "pads", Sizes()), is_modest) &&
         std::ranges::all_of(attribute_or(conv, "dilations", Sizes()), is_modest) &&
         std::ranges::all_of(attribute_or(conv, "strides", Sizes()), is_modest);
}

/// The number of a convolution's filters, if its weights and its window suit the fused operators; else 0.
int64_t filter_count(const RewriteContext& context, const Node& conv, size_t weights = 1) {
  const std::optional<Sizes> w = weight_sizes(context, conv.input(weights));
  return w && (w->size() == 3 || w->size() == 4) && has_modest_window(conv) ? w->front() : 0;
}

int64_t filter_count(const Match& match) {
  return filter_count(match.context(), match.root(), match.root().op_type() == "QLinearConv" ? 3 : 1);
}

std::vector<Attribute> attributes_of(const Node& node) { return {node.attributes().begin(), node.attributes().end()}; }

bool fuse_one_conv(const Match& match, const RoundingGuard& rounding) {
  const RewriteContext& context = match.context();
  const Node& node = match.root();
  // The results of a quantized layer are rounded next, and ties depend on the order of summation.
  if (filter_count(match) == 0 || made_by(context, match["w"], "DequantizeLinear") != nullptr) return false;
  Chain chain(context, rounding, node, 1, filter_count(match));
  if (!chain.add_bias(match["b"])) return false;
  chain.scales_weights(match["w"]);
  const Value* residual = match["z"];
  if (node.find_attribute("activation") == nullptr && node.find_attribute("activation_params") == nullptr &&
      residual == nullptr) {
    chain.take_scales_and_shifts();
    chain.take_residual();
    chain.take_activation();
    residual = chain.residual();
  } else {
    const auto* own = ops::FusedActivation::named(attribute_or<std::string>(node, "activation", ""));
    if (own == nullptr || !own->fuses || (!ops::FusedActivation{own->kind}.is_exact() && !rounding.allows(node)))
      return false;
    if (residual != nullptr && !same_shape(context, node, residual, node.output(0))) return false;
  }
  return chain.finish("Conv", {match["x"], match["w"], chain.scale(), chain.shift(), residual}, attributes_of(node));
}

bool fuse_one_transposed_conv(const Match& match, const RoundingGuard& rounding) {
  const Dim& filters = (*match.shape("y"))[1];
  if (filter_count(match) == 0 || !filters.is_integer()) return false;
  Chain chain(match.context(), rounding, match.root(), 1, filters.integer());
  if (!chain.add_bias(match["b"])) return false;
  chain.take_shifts();
  chain.take_activation();
  return chain.finish("ConvTranspose", {match["x"], match["w"], chain.shift()}, attributes_of(match.root()));
}

bool fuse_one_dequantized_conv(const Match& match, const RoundingGuard& rounding) {
  std::vector<Attribute> attributes = attributes_of(match.root());
  attributes.push_back({"in_order", int64_t{1}});
  return filter_count(match) != 0 && Chain(match.context(), rounding, match.root(), 1, filter_count(match))
                                         .finish("Conv", {match["x"], match["w"], nullptr, match["b"]}, attributes);
}

bool fuse_one_linear(const Match& match, const RoundingGuard& rounding) {
  // A backend packs weights from either order, so a Transpose of them, as of tied ones, need not be computed.
  static const Pattern turned = Pattern("Transpose<perm=[1, 0]>(w) | Transpose(w)").where("rank(w) == 2");
  const std::optional<Match> transpose = turned.match(match.context(), match["w"]);
  const Value* weights = transpose ? (*transpose)["w"] : match["w"];
  const std::optional<Sizes> w = weight_sizes(match.context(), weights);
  if (!w) return false;
  const int64_t transposed = (attribute_or<int64_t>(match.root(), "transB", 0) != 0) != transpose.has_value() ? 1 : 0;
  Chain chain(match.context(), rounding, match.root(), match.shape("y")->size() - 1, (*w)[1 - transposed]);
  if (match["b"] != nullptr && !(chain.per_channel(match["b"]) && chain.add_bias(match["b"]))) return false;
  chain.take_shifts();
  chain.take_residual();
  chain.take_activation();
  return chain.finish("Linear", {match["x"], weights, chain.shift(), chain.residual()}, {{"transposed", transposed}});
}

bool fuse_one_integer_linear(const Match& match, const RoundingGuard& rounding) {
  const RewriteContext& context = match.context();
  const std::optional<Sizes> w = weight_sizes(context, match["w"]);
  if (!w || !holds_bytes(context, match["x"]) || !holds_bytes(context, match["w"])) return false;
  for (const Value* parameter : {match["w_zero"], match["w_scale"]}) {
    const std::optional<Sizes> sizes = parameter == nullptr ? Sizes() : weight_sizes(context, parameter);
    if (sizes != Sizes() && sizes != Sizes{1} && sizes != Sizes{w->back()}) return false;
  }
  if (!rounding.allows(match.root())) return false;
  Chain chain(context, rounding, *match.node("sums"), match.shape("sums")->size() - 1, w->back());
  chain.take(match.root());
  chain.take_shifts();
  chain.take_residual();
  chain.take_activation();
  return chain.finish("IntegerLinear",
                      {match["x"], match["w"], chain.shift(), chain.residual(), match["x_zero"], match["w_zero"],
                       match["x_scale"], match["w_scale"]},
                      {});
}

bool has_integer_filters(const Match& match) {
  const RewriteContext& context = match.context();
  const std::optional<Sizes> zeros = match["w_zero"] == nullptr ? Sizes() : weight_sizes(context, match["w_zero"]);
  const int64_t filters = filter_count(context, *match.node("sums"));
  return filters != 0 && holds_bytes(context, match["x"]) && holds_bytes(context, match["w"]) &&
         (zeros == Sizes() || zeros == Sizes{1} || zeros == Sizes{filters});
}

bool fuse_one_scaled_conv(const Match& match, const RoundingGuard& rounding) {
  const RewriteContext& context = match.context();
  const Node& conv = *match.node("sums");
  if (!has_integer_filters(match) || !weight_sizes(context, match["w_scale"]) || !rounding.allows(match.root()))
    return false;
  const int64_t filters = filter_count(context, conv);
  if (const Shape* offsets = match.shape("offsets")) {
    const size_t spatial = match.shape("sums")->size() - 2;
    if (offsets->size() <= spatial || product(*offsets) != filters ||
        (*offsets)[offsets->size() - spatial - 1] != filters)
      return false;
  }
  Chain chain(context, rounding, conv, 1, filters);
  chain.take(match.root());
  chain.take_shifts();
  chain.take_residual();
  chain.take_activation();
  return chain.finish("IntegerConv",
                      {match["x"], match["w"], chain.shift(), chain.residual(), match["x_zero"], match["w_zero"],
                       match["x_scale"], match["w_scale"], match["offsets"]},
                      attributes_of(conv));
}

bool fuse_one_integer_conv(const Match& match, const RoundingGuard& rounding) {
  return has_integer_filters(match) &&
         Chain(match.context(), rounding, match.root(), 1, filter_count(match))
             .finish("IntegerConv", {match["x"], match["w"], nullptr, nullptr, match["x_zero"], match["w_zero"]},
                     attributes_of(match.root()));
}

bool fuse_one_quantized_conv(const Match& match, const RoundingGuard& rounding) {
  const RewriteContext& context = match.context();
  const Node& node = match.root();
  if (filter_count(match) == 0 || !weight_sizes(context, match["ws"]) || !weight_sizes(context, match["wz"]))
    return false;
  return std::ranges::all_of(std::array{"x", "w", "yz"},
                             [&](auto name) { return holds_bytes(context, match[name]); }) &&
         Chain(context, rounding, node, 1, filter_count(match))
             .finish("QLinearConv", {node.inputs().begin(), node.inputs().end()}, attributes_of(node));
}

bool fuse_one_scale_shift(const Match& match, const RoundingGuard& rounding) {
  const std::optional<Sizes> channels = weight_sizes(match.context(), match["scale"]);
  if (!channels) return false;
  Chain chain(match.context(), rounding, match.root(), 1, channels->front());
  if (!chain.add_batch_normalization(match.root())) return false;
  chain.take_scales_and_shifts();
  chain.take_activation();
  return chain.finish("ScaleShift", {match["x"], chain.scale(true), chain.shift(true)}, {});
}

/// The formula computes `y` from the data `x`. `fuse` starts a Chain there, which asks the guard itself.
void fuse_each(RewriteContext& context, const RoundingGuard& rounding, std::string_view formula,
               std::string_view condition, bool (*fuse)(const Match&, const RoundingGuard&)) {
  Pattern(formula)
      .where(condition)
      .where(rank("x") >= 1 && rank("y") >= 1)
      .where([&](Match& match) { return !context.is_constant(*match["x"]); })  // better left to be computed once
      .exact()
      .replace([&](Match& match) { return fuse(match, rounding); })
      .apply(context, rounding);
}

}  // namespace

void fuse_swish(RewriteContext& context, const RoundingGuard& rounding) {
  Pattern("Mul(x, Sigmoid(x))", "com.microsoft.QuickGelu<alpha=1.0>(x)")
      .where("type(x) == 'float' and rank(x) >= 0")
      .apply(context, rounding);
}

void fuse_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "y = Conv<...>(x, w, b?) | com.microsoft.FusedConv<...>(x, w, b?, z?)",
            "type(x) == 'float'", fuse_one_conv);
}

void fuse_transposed_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "y = ConvTranspose<...>(x, w, b?)", "type(x) == 'float' and rank(y) >= 3",
            fuse_one_transposed_conv);
}

void fuse_quantized_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "y = QLinearConv<...>(x, xs, _, w, ws, wz, ys, yz, b?)",
            R"(type(xs) == 'float' and type(ws) == 'float' and type(ys) == 'float' and
               (is_absent(b) or type(b) == 'int32'))",
            fuse_one_quantized_conv);
}

void fuse_dequantized_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "w = shared DequantizeLinear<...>(...); y = Conv<...>(x, w, b?)",
            "type(x) == 'float' and (is_absent(b) or is_constant(b))", fuse_one_dequantized_conv);
}

void fuse_linear(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding,
            R"(y = MatMul(x, w) | Gemm<transB=_, broadcast=_>(x, w, b) | Gemm<transB=_, beta=_>(x, w) |
                   com.microsoft.FusedMatMul<transB=_>(x, w))",
            "type(x) == 'float' and rank(w) == 2", fuse_one_linear);
}

void fuse_integer_linear(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding,
            "sums = MatMulInteger(x, w, x_zero?, w_zero?); y = Mul(Cast<...>(sums), shared Mul(x_scale, w_scale))",
            R"(type(y) == 'float' and rank(w) == 2 and rank(sums) >= 1 and rank(x_scale) <= 1 and size(x_scale) == 1 and
               (is_absent(x_zero) or rank(x_zero) <= 1 and size(x_zero) == 1))",
            fuse_one_integer_linear);
}

void fuse_integer_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding,
            R"(sums = ConvInteger<...>(x, w, x_zero?, w_zero?);
               y = Mul(Cast<...>(Add(sums, offsets) | sums), shared Mul(x_scale, w_scale)))",
            R"(type(y) == 'float' and rank(sums) == rank(y) and size(x_scale) == 1 and size(w_scale) == 1 and
               (is_absent(x_zero) or size(x_zero) == 1) and (is_absent(offsets) or rank(offsets) >= 1))",
            fuse_one_scaled_conv);
  fuse_each(context, rounding, "sums = ConvInteger<...>(x, w, x_zero?, w_zero?); y = sums",
            "is_absent(x_zero) or size(x_zero) == 1", fuse_one_integer_conv);
}

void fuse_scale_shift(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "y = BatchNormalization<...>(x, scale, ...)",
            "type(x) == 'float' and rank(x) >= 2 and rank(scale) == 1", fuse_one_scale_shift);
}

}  // namespace onnxray::fusion
