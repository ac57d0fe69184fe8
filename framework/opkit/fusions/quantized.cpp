// A Conv or MatMul between DequantizeLinear and QuantizeLinear, as one operator on the bytes.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "chain.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

/// The scales of a node that converts between floats and integers, if it has one for all or one for each on `axis`.
std::optional<std::vector<double>> scales_of(const RewriteContext& context, const Node* node,
                                             std::optional<int64_t> axis = {}) {
  if (node == nullptr || !is_ranked_float(context, node->input(1)) || shape_of(context, node->input(1))->size() > 1 ||
      attribute_or<int64_t>(*node, "block_size", 0) != 0 || attribute_or<int64_t>(*node, "precision", 0) != 0) {
    return std::nullopt;
  }
  auto scales = constant_reals(context, node->input(1));
  const bool suits =
      scales && !scales->empty() && (scales->size() == 1 || attribute_or<int64_t>(*node, "axis", 1) == axis);
  return suits ? scales : std::nullopt;
}

/// Whether the bias is a constant of int32 in the unit of the sums.
bool counts_like_sums(const RewriteContext& context, const Node* bias, double x_scale,
                      const std::vector<double>& w_scales) {
  const auto scales = scales_of(context, bias, 0);
  if (!scales || scales->size() != w_scales.size() ||
      rewrites::element_type_of(context, bias->input(0)) != ElementType::Int32) {
    return false;
  }
  if (bias->input(2) != nullptr) {
    const Tensor* zeros = try_load(stored_constant(context, bias->input(2)));
    if (zeros == nullptr || std::ranges::any_of(zeros->to_vector<int64_t>(), std::identity())) return false;
  }
  return std::ranges::equal(*scales, w_scales,
                            [&](double own, double w) { return std::abs(own - x_scale * w) <= 1e-6 * own; });
}

/// Whether int32 holds any sum of `depth` products and an element of `bias`, which may be null.
bool sums_fit(const RewriteContext& context, int64_t depth, const Node* bias) {
  constexpr int64_t largest_product = int64_t{255} * 255;
  constexpr int64_t largest_sum = std::numeric_limits<int32_t>::max();
  if (depth > largest_sum / largest_product) return false;
  const int64_t room = largest_sum - depth * largest_product;
  if (bias == nullptr) return true;
  const Tensor* terms = try_load(stored_constant(context, bias->input(0)));
  return terms != nullptr &&
         std::ranges::all_of(terms->to_vector<int64_t>(), [&](int64_t term) { return std::abs(term) <= room; });
}

bool fuse_quantized_product(const Match& match, const RoundingGuard& rounding) {
  const RewriteContext& context = match.context();
  const Node& node = *match.node("product");
  const bool is_conv = node.op_type() == "Conv";
  const char* fused = is_conv ? "QLinearConv" : "QLinearMatMul";
  const auto x_scales = scales_of(context, match.node("real_x"));
  const auto w_scales = scales_of(context, match.node("real_w"), is_conv ? 0 : 1);
  if (!x_scales || !w_scales || !scales_of(context, &match.root()) || !can_write(context, fused)) return false;
  const std::optional<Sizes> sizes = weight_sizes(context, match["w"]);
  if (!sizes || (is_conv ? sizes->size() > 4 : sizes->size() != 2)) return false;
  if (!std::ranges::all_of(std::array{"xz", "wz", "yz"}, [&](auto name) { return holds_bytes(context, match[name]); }))
    return false;
  const Node* bias = match.node("real_b");
  if (bias != nullptr && !counts_like_sums(context, bias, x_scales->front(), *w_scales)) return false;
  if (!sums_fit(context, is_conv ? element_count(*sizes) / sizes->front() : sizes->front(), bias)) return false;
  if (!rounding.is_layer(node) && !rounding.allows(node)) return false;
  std::vector<ValueRef> inputs;
  for (const char* name : {"x", "xs", "xz", "w", "ws", "wz", "ys", "yz", "b"}) {
    if (match[name] != nullptr) inputs.emplace_back(match[name]);
  }
  inherit_origin(context.model().edit(match.root()), node);
  become(context.model(), match.root(), fused, inputs, {node.attributes().begin(), node.attributes().end()});
  return true;
}

}  // namespace

void fuse_quantization_pairs(RewriteContext& context, const RoundingGuard& rounding) {
  Pattern(R"(real_x = shared DequantizeLinear<...>(x, xs, xz);
             real_w = shared DequantizeLinear<...>(w, ws, wz);
             real_b = shared DequantizeLinear<...>(b, ...);
             product = Conv<...>(real_x, real_w, real_b?) | MatMul(real_x, real_w);
             QuantizeLinear<...>(product, ys, yz))")
      .where("type(product) == 'float' and rank(product) >= 0")
      .exact()  // the guard is asked about the product
      .replace([&](Match& match) { return fuse_quantized_product(match, rounding); })
      .apply(context, rounding);
}

}  // namespace onnxray::fusion
