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

void fuse_quantized_product(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const bool is_conv = node.op_type() == "Conv";
  const Node* x = made_by(context, node.input(0), "DequantizeLinear");
  const Node* w = made_by(context, node.input(1), "DequantizeLinear");
  const Node* y = only_reader(context, node.output(0), "QuantizeLinear");
  const auto x_scales = scales_of(context, x);
  const auto w_scales = scales_of(context, w, is_conv ? 0 : 1);
  if (!x_scales || !w_scales || !scales_of(context, y) || !is_ranked_float(context, node.output(0))) return;
  const std::optional<Sizes> sizes = weight_sizes(context, w->input(0));
  if (!sizes || (is_conv ? sizes->size() > 4 : sizes->size() != 2)) return;
  std::vector<ValueRef> inputs = {x->input(0), x->input(1), x->input(2), w->input(0),
                                  w->input(1), w->input(2), y->input(1), y->input(2)};
  if (!std::ranges::all_of(std::array{x, w, y}, [&](const Node* each) { return holds_bytes(context, each->input(2)); }))
    return;
  const Node* bias = made_by(context, node.input(2), "DequantizeLinear");
  if (node.input(2) != nullptr && !counts_like_sums(context, bias, x_scales->front(), *w_scales)) return;
  if (!sums_fit(context, is_conv ? element_count(*sizes) / sizes->front() : sizes->front(), bias)) return;
  if (!rounding.is_layer(node) && !rounding.allows(node)) return;
  if (bias != nullptr) inputs.emplace_back(bias->input(0));
  inherit_origin(context.model().edit(*y), node);
  become(context.model(), *y, is_conv ? "QLinearConv" : "QLinearMatMul", inputs,
         {node.attributes().begin(), node.attributes().end()});
}

}  // namespace

void fuse_quantization_pairs(RewriteContext& context, const RoundingGuard& rounding) {
  for (const Node* node : main_nodes(context)) {
    if (!node->is_removed() && (is_op(context, node, "Conv") || is_op(context, node, "MatMul")))
      fuse_quantized_product(context, rounding, *node);
  }
}

}  // namespace onnxray::fusion
