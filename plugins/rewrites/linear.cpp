// Rewrites that take constant factors and terms into the MatMul, Gemm or Conv before them.

#include <algorithm>
#include <cmath>

#include "onnxray/opkit/broadcasting.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

using Reals = std::vector<double>;

constexpr size_t longest_path = 8;

/// A node whose input 1 holds constant weights for each channel of its output.
struct Layer {
  const Node* node;
  TensorPtr weights;
  size_t weight_axis;  ///< along which the channels lie
  size_t rank;         ///< of the output
  size_t axis;         ///< of the channels in the output

  [[nodiscard]] int64_t channels() const { return weights->shape()[weight_axis]; }
};

std::optional<Layer> as_layer(const RewriteContext& context, const Node* node) {
  const bool is_conv = is_op(context, node, "Conv");
  if (!is_conv && !is_op(context, node, "MatMul") && !is_op(context, node, "Gemm")) return std::nullopt;
  const TensorPtr weights = stored_constant(context, node->input(1));
  const Shape* shape = shape_of(context, node->output(0));
  if (!weights || weights->size() == 0 || shape == nullptr || shape->empty()) return std::nullopt;
  if (is_conv)
    return weights->shape().size() > 2 ? std::optional(Layer{node, weights, 0, shape->size(), 1}) : std::nullopt;
  if (weights->shape().size() != 2 || attribute_or(*node, "beta", 1.0F) != 1) return std::nullopt;
  const size_t weight_axis = attribute_or<int64_t>(*node, "transB", 0) != 0 ? 0 : 1;
  return Layer{node, weights, weight_axis, shape->size(), shape->size() - 1};
}

std::optional<Reals> for_each_channel(const RewriteContext& context, const Value* value, const Layer& layer) {
  return along_axis(context, value, layer.rank, layer.axis, layer.channels());
}

std::optional<Reals> own_bias(const RewriteContext& context, const Layer& layer) {
  const Value* bias = layer.node->input(2);
  if (bias == nullptr) return Reals(layer.channels());
  const size_t rank = layer.node->op_type() == "Conv" ? 1 : 2;
  return along_axis(context, bias, rank, rank - 1, layer.channels());
}

/// Multiplies runs of `stride` numbers by the factors in turn. False if float cannot hold a product in full.
bool scale(Reals& numbers, const Reals& factors, size_t stride = 1) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double product = numbers[i] * factors[i / stride % factors.size()];
    if (!holds_in_full(ElementType::Float, product)) return false;
    numbers[i] = product;
  }
  return true;
}

/// The position of the constant operand of a float `op_type` or `inverse`; the inverse's must be its second.
std::optional<size_t> constant_side(const RewriteContext& context, const Node& node, const char* op_type,
                                    const char* inverse) {
  const bool commutes = is_op(context, &node, op_type);
  if (!commutes && !is_op(context, &node, inverse)) return std::nullopt;
  // A narrower type would round the new weights too coarsely.
  if (node.opset() < ops::first_opset_with_broadcasting ||
      element_type_of(context, node.output(0)) != ElementType::Float)
    return std::nullopt;
  if (stored_constant(context, node.input(1))) return 1;
  return commutes && stored_constant(context, node.input(0)) ? std::optional<size_t>(0) : std::nullopt;
}

/// The node that computes `value` for `reader` alone.
const Node* private_source(const Value* value, const Node& reader) {
  return is_read_once(value) && &value->graph() == &reader.graph() ? value->producer() : nullptr;
}

bool moves_only(const RewriteContext& context, const Node* node) {
  return is_one_of(context, node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"});
}

/// Computes the nodes of `path` anew in the place of `last`, the first with these inputs and each on the one before.
void recompute(Model& model, const Node& last, const std::vector<const Node*>& path,
               std::vector<std::vector<ValueRef>> inputs) {
  for (size_t step = 0; step < path.size(); ++step) {
    const Node& old = *path[step];
    const std::vector<Attribute> attributes(old.attributes().begin(), old.attributes().end());
    if (step + 1 == path.size()) {
      model.edit(last).set_name(old.name());
      return become(model, last, old.op_type(), inputs[step], attributes);
    }
    const std::string name = model.fresh_name(old.output(0)->name() + "_scaled");
    Node& node = model.edit(last.graph()).add_node(old.op_type(), inputs[step], {name}, attributes, &last);
    node.set_name(old.name());
    inputs[step + 1][0] = node.output(0);
  }
}

/// A layer, perhaps an Add of a constant, and nodes that only move elements, each read by the next alone.
std::vector<const Node*> path_to(const RewriteContext& context, const Value* value, const Node& reader) {
  std::vector<const Node*> path = {private_source(value, reader)};
  while (moves_only(context, path.back()) && path.size() < longest_path) {
    path.push_back(private_source(path.back()->input(0), reader));
  }
  if (is_op(context, path.back(), "Add")) {
    const std::optional<size_t> side = constant_side(context, *path.back(), "Add", "Add");
    path.push_back(side ? private_source(path.back()->input(1 - *side), reader) : nullptr);
  }
  std::ranges::reverse(path);
  return path;
}

bool take_factor(RewriteContext& context, const RoundingGuard& rounding, const Node& node) {
  const std::optional<size_t> side = constant_side(context, node, "Mul", "Div");
  if (!side) return false;
  const Value* operand = node.input(1 - *side);
  const std::vector<const Node*> path = path_to(context, operand, node);
  const std::optional<Layer> layer = as_layer(context, path.front());
  if (!layer || !is_read_once(layer->node->input(1)) || !rounding.allows(node) ||
      byte_size(ElementType::Float, layer->weights->size()) > context.option<int64_t>("max_bytes")) {
    return false;
  }
  std::optional<Reals> factors;
  if (const std::optional<double> number = constant_scalar(context, node.input(*side), operand)) {
    factors = Reals{*number};
  } else if (!moves_only(context, path.back())) {
    factors = for_each_channel(context, node.input(*side), *layer);
  }
  if (!factors || !std::ranges::all_of(*factors, [](double factor) { return std::isnormal(factor); })) return false;
  for (double& factor : *factors) factor = node.op_type() == "Div" ? 1 / factor : factor;

  const Node* sum = path.size() > 1 && path[1]->op_type() == "Add" ? path[1] : nullptr;
  std::optional<Reals> terms =
      sum != nullptr ? for_each_channel(context, other_input(*sum, path[0]->output(0)), *layer) : Reals();
  std::optional<Reals> bias = own_bias(context, *layer);
  std::optional<Reals> weights = terms && bias ? constant_reals(context, layer->node->input(1)) : std::nullopt;
  const size_t stride = layer->weight_axis == 0 ? layer->weights->size() / layer->channels() : 1;
  if (!weights || !scale(*weights, *factors, stride) || !scale(*bias, *factors) || !scale(*terms, *factors))
    return false;

  Model& model = context.model();
  const auto store = [&](std::string_view role, Sizes shape, const Reals& reals) {
    return &add_constant(model, *layer->node, role, tensor_of_reals(ElementType::Float, std::move(shape), reals));
  };
  std::vector<std::vector<ValueRef>> inputs;
  inputs.reserve(path.size());
  for (const Node* step : path) inputs.emplace_back(step->inputs().begin(), step->inputs().end());
  inputs[0][1] = store("weight", layer->weights->shape(), *weights);
  if (layer->node->input(2) != nullptr) inputs[0][2] = store("bias", {layer->channels()}, *bias);
  if (sum != nullptr) {
    Sizes shape(layer->rank - layer->axis, 1);
    shape[0] = layer->channels();
    inputs[1] = {nullptr, store("shift", shape, *terms)};
  }
  recompute(model, node, path, std::move(inputs));
  return true;
}

bool give_bias(Match& match) {
  const std::optional<Layer> layer = as_layer(match.context(), match.node("layer"));
  const std::optional<Reals> terms = layer ? for_each_channel(match.context(), match["k"], *layer) : std::nullopt;
  std::optional<Reals> bias = terms ? own_bias(match.context(), *layer) : std::nullopt;
  if (!bias) return match.refuse("the weights, bias and term are not constants for each channel");
  for (size_t channel = 0; channel < bias->size(); ++channel) {
    const double term = match.root().op_type() == "Sub" ? -(*terms)[channel] : (*terms)[channel];
    if (terms_cancel((*bias)[channel], term)) return match.refuse("the bias and the term cancel");
    (*bias)[channel] += term;
  }
  match.give("bias", tensor_of_reals(ElementType::Float, {layer->channels()}, *bias));
  return scale(*bias, {1}) || match.refuse("the bias would be out of range");
}

}  // namespace

// Gemm takes only matrices, so exporters flatten the leading axes around it. MatMul needs neither Reshape.
void unflatten_gemm(RewriteContext& context) {
  const RoundingGuard rounding(context);
  const auto unflatten = [&](const std::string& formula, const char* replacement, const char* condition) {
    Pattern("rows = shared Reshape<...>(x, _); " + formula + "; y = Reshape<...>(gemm, _)", replacement)
        .where(condition)
        .where("rank(w) == 2 and shape(x)[-1] == shape(w)[0] and shape(y) == shape(x)[:-1] + shape(w)[1:]")
        .apply(context, rounding);
  };
  unflatten("gemm = Gemm(rows, w, b)", "Add(MatMul(x, w), b)", "opset >= 7 and rank(b) <= 1");
  unflatten("gemm = Gemm(rows, w)", "MatMul(x, w)", "opset >= 7");
}

void fuse_scale(RewriteContext& context) {
  const RoundingGuard rounding(context);
  for_each_node(context, [&](const Node& node) { return take_factor(context, rounding, node); });
}

void fuse_bias(RewriteContext& context) {
  const RoundingGuard rounding(context);
  const auto fuse = [&](const std::string& layer, const std::string& op_type, const char* condition) {
    Pattern("layer = " + layer + "; Add(layer, k) | Sub(layer, k)", op_type + "<...layer>(x, w, $bias)")
        .where("opset >= 7 and type(layer) == 'float'")
        .where(condition)
        .where(give_bias)
        .apply(context, rounding);
  };
  fuse("Conv<...>(x, w, _?)", "Conv", "rank(layer) > 2");
  fuse("Gemm<...>(x, w, _?) | MatMul(x, w)", "Gemm", "rank(layer) == 2");
}

}  // namespace onnxray::rewrites
