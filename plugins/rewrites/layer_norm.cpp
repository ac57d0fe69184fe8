// Spelled-out LayerNormalization and RMSNormalization. The first is the second of `x - mean(x)`, with a bias.

#include <algorithm>

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int first_opset_with_layer_norm = 17;
constexpr int first_opset_with_rms_norm = 23;

/// `x / sqrt(mean(x*x) + epsilon)`, with the mean over the last `axes` axes.
struct RootMeanSquare {
  const Value* x;
  size_t axes;
  float epsilon;
};

/// Over how many axes the node takes the mean, if they are the last ones and it keeps them; else 0.
size_t trailing_axes(const RewriteContext& context, const Node* mean) {
  if (mean == nullptr || attribute_or<int64_t>(*mean, "keepdims", 1) == 0) return 0;
  const Shape* shape = shape_of(context, mean->input(0));
  std::optional<Integers> axes = listed_integers(context, *mean, "axes", 1);
  if (shape == nullptr || !axes) return 0;
  for (int64_t& axis : *axes) axis = axis < 0 ? -axis : std::ssize(*shape) - axis;
  std::ranges::sort(*axes);
  for (int64_t from_end = 1; const int64_t axis : *axes) {
    if (axis != from_end++) return 0;
  }
  return axes->size();
}

const Value* squared_value(const RewriteContext& context, const Value* square) {
  if (const Node* product = made_by(context, square, "Mul")) {
    return product->input(0) == product->input(1) ? product->input(0) : nullptr;
  }
  const Node* power = made_by(context, square, "Pow");
  return power != nullptr && constant_scalar(context, power->input(1), power->input(0)) == 2 ? power->input(0)
                                                                                             : nullptr;
}

const Value* root_argument(const RewriteContext& context, const Value* root) {
  const Node* node = made_by(context, root, "Sqrt");
  return node == nullptr ? nullptr : node->input(0);
}

/// `v`, of `1 / sqrt(v)` in any spelling.
const Value* inverse_root_argument(const RewriteContext& context, const Value* factor) {
  if (const Value* root = divisor_of(context, factor)) return root_argument(context, root);
  const Node* power = made_by(context, factor, "Pow");
  const bool inverts = power != nullptr && constant_scalar(context, power->input(1), power->input(0)) == -0.5;
  return inverts ? power->input(0) : nullptr;
}

std::optional<RootMeanSquare> match_variance(const RewriteContext& context, const Value* x, const Value* under_root) {
  const Node* sum = made_by(context, under_root, "Add");
  for (size_t side = 0; sum != nullptr && side < 2; ++side) {
    const Node* mean = made_by(context, sum->input(side), "ReduceMean");
    const size_t axes = trailing_axes(context, mean);
    const std::optional<double> epsilon = constant_scalar(context, sum->input(1 - side), x);
    if (axes != 0 && epsilon && squared_value(context, mean->input(0)) == x) {
      return RootMeanSquare{x, axes, static_cast<float>(*epsilon)};
    }
  }
  return std::nullopt;
}

std::optional<RootMeanSquare> match_normalized(const RewriteContext& context, const Node& node) {
  const bool divides = is_op(context, &node, "Div");
  if (!divides && !is_op(context, &node, "Mul")) return std::nullopt;
  // The operators compute in float, which is less than double.
  const ElementType type = element_type_of(context, node.output(0));
  if (type != ElementType::Float && type != ElementType::Float16) return std::nullopt;
  if (divides) return match_variance(context, node.input(0), root_argument(context, node.input(1)));
  const auto found = match_variance(context, node.input(0), inverse_root_argument(context, node.input(1)));
  return found ? found : match_variance(context, node.input(1), inverse_root_argument(context, node.input(0)));
}

/// `x`, of `x - mean(x)` over the same axes.
const Value* uncentered(const RewriteContext& context, const RootMeanSquare& found) {
  const Node* difference = made_by(context, found.x, "Sub");
  const Node* mean = difference == nullptr ? nullptr : made_by(context, difference->input(1), "ReduceMean");
  const bool matches = trailing_axes(context, mean) == found.axes && mean->input(0) == difference->input(0);
  return matches ? mean->input(0) : nullptr;
}

/// Turns `node`, or the scale and bias that follow it, into the operator.
bool fuse_normalization(RewriteContext& context, const Node& node, const RootMeanSquare& found, const Value* input) {
  const bool has_bias = input != found.x;
  const Shape* shape = shape_of(context, found.x);
  if (shape == nullptr || shape->size() < found.axes) return false;
  const Shape normalized(shape->end() - static_cast<ptrdiff_t>(found.axes), shape->end());
  // ONNX Runtime's operators refuse empty rows.
  const auto is_filled = [&](const Dim& size) { return holds_at(context, node, ge(size, 1)); };
  if (!std::ranges::all_of(normalized, is_filled)) return false;
  const Node* last = &node;
  const auto absorb = [&](std::string_view op_type) -> const Value* {
    const Node* next = only_reader(context, last->output(0), op_type);
    const Value* operand = next == nullptr ? nullptr : other_input(*next, last->output(0));
    if (shape_of(context, operand) == nullptr || *shape_of(context, operand) != normalized) return nullptr;
    last = next;
    return operand;
  };
  Model& model = context.model();
  const Value* scale = absorb("Mul");
  if (scale == nullptr) {
    constexpr int64_t most_ones = int64_t{1} << 18;
    const Dim count = product(normalized);
    if (!count.is_integer() || count.integer() == 0 || count.integer() > most_ones) return false;
    Sizes sizes;
    for (const Dim& size : normalized) sizes.push_back(size.integer());
    const std::vector<double> ones(count.integer(), 1);
    scale = &add_constant(model, node, "scale", tensor_of_reals(element_type_of(context, node.output(0)), sizes, ones));
  }
  std::vector<ValueRef> inputs = {input, scale};
  if (const Value* bias = has_bias ? absorb("Add") : nullptr) inputs.emplace_back(bias);
  const char* uncentered_op =
      node.opset() >= first_opset_with_rms_norm ? "RMSNormalization" : "SimplifiedLayerNormalization";
  become(model, *last, has_bias ? "LayerNormalization" : uncentered_op, inputs,
         {{"axis", -static_cast<int64_t>(found.axes)}, {"epsilon", found.epsilon}});
  return true;
}

}  // namespace

void fuse_layer_norm(RewriteContext& context) {
  const RoundingGuard rounding(context, steps_by_option(context));
  for_each_node(context, [&](const Node& node) {
    const auto found =
        may_fuse(context, node, first_opset_with_layer_norm) ? match_normalized(context, node) : std::nullopt;
    const Value* input = found ? uncentered(context, *found) : nullptr;
    return input != nullptr && rounding.allows(node) && fuse_normalization(context, node, *found, input);
  });
}

void fuse_rms_norm(RewriteContext& context) {
  const RoundingGuard rounding(context, steps_by_option(context));
  for_each_node(context, [&](const Node& node) {
    const auto found =
        may_fuse(context, node, first_opset_with_rms_norm) ? match_normalized(context, node) : std::nullopt;
    return found && uncentered(context, *found) == nullptr && rounding.allows(node) &&
           fuse_normalization(context, node, *found, found->x);
  });
}

}  // namespace onnxray::rewrites
