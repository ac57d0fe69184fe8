// Conv, MatMul and BatchNormalization, each with what follows it.

#include <algorithm>
#include <array>

#include "chain.h"

namespace onnxray::fusion {
namespace {

using namespace rewrites;

/// What is computed from constants alone is better left to be computed once.
bool reads_data(const RewriteContext& context, const Node& node) {
  return shape_of(context, node.input(0)) != nullptr && shape_of(context, node.output(0)) != nullptr &&
         !is_constant(context, node.input(0));
}

/// A backend may pad its input in memory, so huge paddings are left alone.
bool has_modest_window(const Node& conv) {
  constexpr int64_t limit = 4096;
  const auto is_modest = [](int64_t size) { return size <= limit; };
  return std::ranges::all_of(attribute_or(conv, "pads", Sizes()), is_modest) &&
         std::ranges::all_of(attribute_or(conv, "dilations", Sizes()), is_modest) &&
         std::ranges::all_of(attribute_or(conv, "strides", Sizes()), is_modest);
}

/// The sizes of a convolution's weights, if those and its window suit the fused operators.
std::optional<Sizes> filter_sizes(const RewriteContext& context, const Node& conv, size_t weights) {
  const std::optional<Sizes> w = weight_sizes(context, conv.input(weights));
  return w && (w->size() == 3 || w->size() == 4) && has_modest_window(conv) ? w : std::nullopt;
}

void fuse_one_conv(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<Sizes> w = filter_sizes(context, node, 1);
  if (!w) return;
  // The results of a quantized layer are rounded next, and ties depend on the order of summation.
  if (made_by(context, node.input(1), "DequantizeLinear") != nullptr) return;
  Chain chain(context, rounding, node, 1, w->front());
  if (!chain.add_bias(node.input(2))) return;
  chain.scales_weights(node.input(1));
  std::vector<Attribute> attributes(node.attributes().begin(), node.attributes().end());
  const Value* residual = node.input(3);
  if (node.find_attribute("activation") == nullptr && node.find_attribute("activation_params") == nullptr &&
      residual == nullptr) {
    chain.take_scales_and_shifts();
    chain.take_residual();
    chain.take_activation();
    residual = chain.residual();
  } else {
    constexpr std::array<std::string_view, 7> known = {"",        "Relu",        "Clip", "LeakyRelu",
                                                       "Sigmoid", "HardSigmoid", "Tanh"};
    const Activation own{attribute_or<std::string>(node, "activation", "")};
    if (std::ranges::count(known, own.name) == 0 || (!own.is_exact() && !rounding.allows(node))) return;
    if (residual != nullptr && !same_shape(context, node, residual, node.output(0))) return;
  }
  chain.finish("Conv", {node.input(0), node.input(1), chain.scale(), chain.shift(), residual}, std::move(attributes));
}

void fuse_one_dequantized_conv(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<Sizes> w = filter_sizes(context, node, 1);
  if (!w || made_by(context, node.input(1), "DequantizeLinear") == nullptr) return;
  if (node.input(2) != nullptr && !is_constant(context, node.input(2))) return;
  std::vector<Attribute> attributes(node.attributes().begin(), node.attributes().end());
  attributes.push_back({"in_order", int64_t{1}});
  Chain(context, rounding, node, 1, w->front())
      .finish("Conv", {node.input(0), node.input(1), nullptr, node.input(2)}, attributes);
}

void fuse_one_linear(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<Sizes> w = weight_sizes(context, node.input(1));
  if (!w || w->size() != 2 || attribute_or<int64_t>(node, "transA", 0) != 0 || attribute_or(node, "alpha", 1.0F) != 1) {
    return;
  }
  const int64_t transposed = attribute_or<int64_t>(node, "transB", 0) != 0 ? 1 : 0;
  Chain chain(context, rounding, node, shape_of(context, node.output(0))->size() - 1, (*w)[1 - transposed]);
  if (const Value* bias = node.input(2)) {
    if (attribute_or(node, "beta", 1.0F) != 1 || !chain.per_channel(bias) || !chain.add_bias(bias)) return;
  }
  chain.take_shifts();
  chain.take_residual();
  chain.take_activation();
  chain.finish("Linear", {node.input(0), node.input(1), chain.shift(), chain.residual()}, {{"transposed", transposed}});
}

bool has_one_element(const RewriteContext& context, const Value* value) {
  const Shape* shape = shape_of(context, value);
  return shape != nullptr && shape->size() <= 1 && product(*shape) == 1;
}

/// MatMulInteger, Cast, and a product with the two scales, as dynamic quantization writes them.
void fuse_one_integer_linear(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<Sizes> w = weight_sizes(context, node.input(1));
  if (!w || w->size() != 2 || (node.input(2) != nullptr && !has_one_element(context, node.input(2)))) return;
  if (!holds_bytes(context, node.input(0)) || !holds_bytes(context, node.input(1))) return;
  const auto is_per_column = [&](const Value* parameter) {
    const std::optional<Sizes> sizes = weight_sizes(context, parameter);
    return sizes && (sizes->empty() || *sizes == Sizes{1} || *sizes == Sizes{w->back()});
  };
  if (node.input(3) != nullptr && !is_per_column(node.input(3))) return;
  Chain chain(context, rounding, node, shape_of(context, node.output(0))->size() - 1, w->back());
  const Node* cast = chain.next("Cast");
  if (cast == nullptr || !is_ranked_float(context, cast->output(0))) return;
  chain.take(*cast);
  const Node* scaled = chain.next("Mul");
  const Node* scales = scaled == nullptr ? nullptr : made_by(context, other_input(*scaled, cast->output(0)), "Mul");
  if (scales == nullptr) return;
  const Value* w_scale = scales->input(is_per_column(scales->input(1)) ? 1 : 0);
  const Value* x_scale = other_input(*scales, w_scale);
  if (!is_per_column(w_scale) || !has_one_element(context, x_scale) || !rounding.allows(*scaled)) return;
  chain.take(*scaled);
  chain.take_shifts();
  chain.take_residual();
  chain.take_activation();
  chain.finish(
      "IntegerLinear",
      {node.input(0), node.input(1), chain.shift(), chain.residual(), node.input(2), node.input(3), x_scale, w_scale},
      {});
}

void fuse_one_quantized_conv(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<Sizes> w = filter_sizes(context, node, 3);
  if (!w || !weight_sizes(context, node.input(4)) || !weight_sizes(context, node.input(5))) return;
  const auto is_bytes = [&](size_t input) { return holds_bytes(context, node.input(input)); };
  const auto is_float = [&](size_t input) {
    return rewrites::element_type_of(context, node.input(input)) == ElementType::Float;
  };
  if (!std::ranges::all_of(std::array{0, 3, 7}, is_bytes) || !std::ranges::all_of(std::array{1, 4, 6}, is_float))
    return;
  if (node.input(8) != nullptr && rewrites::element_type_of(context, node.input(8)) != ElementType::Int32) return;
  Chain(context, rounding, node, 1, w->front())
      .finish("QLinearConv", {node.inputs().begin(), node.inputs().end()},
              {node.attributes().begin(), node.attributes().end()});
}

void fuse_one_scale_shift(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<Sizes> channels = weight_sizes(context, node.input(1));
  if (!channels || channels->size() != 1 || shape_of(context, node.input(0))->size() < 2) return;
  Chain chain(context, rounding, node, 1, channels->front());
  if (!chain.add_batch_normalization(node)) return;
  chain.take_scales_and_shifts();
  chain.take_activation();
  chain.finish("ScaleShift", {node.input(0), chain.scale(true), chain.shift(true)}, {});
}

void fuse_each(RewriteContext& context, const RoundingGuard& rounding, std::string_view op_type,
               void (*fuse)(RewriteContext&, const RoundingGuard&, const Node&)) {
  const bool is_integer = op_type == "MatMulInteger" || op_type == "QLinearConv";
  for (const Node* node : main_nodes(context)) {
    if (node->is_removed()) continue;
    if (!(op_type == "FusedConv" ? is_runtime_op : is_op)(context, node, op_type)) continue;
    if (reads_data(context, *node) && (is_integer || is_ranked_float(context, node->input(0))))
      fuse(context, rounding, *node);
  }
}

}  // namespace

void fuse_conv(RewriteContext& context, const RoundingGuard& rounding) {
  for (const char* op_type : {"Conv", "FusedConv"}) fuse_each(context, rounding, op_type, fuse_one_conv);
}

void fuse_quantized_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "QLinearConv", fuse_one_quantized_conv);
}

void fuse_dequantized_conv(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "Conv", fuse_one_dequantized_conv);
}

void fuse_linear(RewriteContext& context, const RoundingGuard& rounding) {
  for (const char* op_type : {"MatMul", "Gemm"}) fuse_each(context, rounding, op_type, fuse_one_linear);
}

void fuse_integer_linear(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "MatMulInteger", fuse_one_integer_linear);
}

void fuse_scale_shift(RewriteContext& context, const RoundingGuard& rounding) {
  fuse_each(context, rounding, "BatchNormalization", fuse_one_scale_shift);
}

}  // namespace onnxray::fusion
