#include <algorithm>

#include "chain.h"

namespace onnxray::fusion {

using namespace rewrites;

std::optional<Activation> activation_of(const Node& node,
                                        const std::function<std::optional<double>(const Value&)>& scalar) {
  const std::string& name = node.op_type();
  if (node.output(0) == nullptr) return std::nullopt;
  if (node.domain() == "com.microsoft" && node.inputs().size() == 1) {
    if (name == "Gelu" || name == "FastGelu") return Activation{name};
    if (name == "QuickGelu") return Activation{name, {attribute_or(node, "alpha", 1.702F)}};
  }
  if (!node.domain().empty()) return std::nullopt;
  if (name == "Relu" || name == "Sigmoid" || name == "HardSwish" || name == "Tanh") return Activation{name};
  if (name == "LeakyRelu") return Activation{name, {attribute_or(node, "alpha", 0.01F)}};
  if (name == "HardSigmoid") {
    return Activation{name, {attribute_or(node, "alpha", 0.2F), attribute_or(node, "beta", 0.5F)}};
  }
  if (name == "Gelu") {
    const auto form = attribute_or<std::string>(node, "approximate", "none");
    if (form == "none" || form == "tanh") return Activation{form == "none" ? "Gelu" : "FastGelu"};
  }
  if (name != "Clip") return std::nullopt;
  constexpr float largest = std::numeric_limits<float>::max();
  Activation clip{name, {attribute_or(node, "min", -largest), attribute_or(node, "max", largest)}};
  for (const size_t side : {0, 1}) {
    if (node.input(side + 1) == nullptr) continue;
    const std::optional<double> limit = scalar(*node.input(side + 1));
    if (!limit) return std::nullopt;
    clip.parameters[side] = static_cast<float>(*limit);
  }
  return clip;
}

void fuse_swish(RewriteContext& context, const RoundingGuard& rounding) {
  for (const Node* node : main_nodes(context)) {
    if (node->is_removed() || !is_op(context, node, "Sigmoid") || !is_ranked_float(context, node->input(0))) continue;
    const Node* product = only_reader(context, node->output(0), "Mul");
    if (product == nullptr || other_input(*product, node->output(0)) != node->input(0)) continue;
    if (!rounding.allows(*product)) continue;
    become(context.model(), *product, runtime_operator(context.model(), "QuickGelu"), {node->input(0)},
           {{"alpha", 1.0F}});
  }
}

}  // namespace onnxray::fusion
