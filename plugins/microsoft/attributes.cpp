// ONNX Runtime adds attributes to this domain's operators without a new opset, so the opset does not tell whether a
// node means what the rules and kernels here take it to mean. Its attributes do.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "families.h"

namespace onnxray::ops::microsoft {
namespace {

/// An attribute that is supported only with the value that leaves its operator as it is without it.
struct NeutralAttribute {
  std::string_view op_type;
  std::string_view name;
  int64_t value;
};
constexpr auto neutral_attributes = std::to_array<NeutralAttribute>({
    {"CausalConvWithState", "channels_last", 0},
    {"CausalConvWithState", "dilation", 1},
    {"CausalConvWithState", "state_window", 0},
    {"GroupQueryAttention", "causal", 1},
    {"GroupQueryAttention", "sliding_window_cache", 0},
    {"LinearAttention", "state_window", 0},
    {"MatMulNBits", "weight_prepacked", 0},
});

void require_supported_attribute(const NodeContext& node, std::string_view name) {
  const Operator& definition = node.definition();
  const auto is_named = [&](const Attribute& declared) { return declared.name == name; };
  // Names that start with two underscores are a program's own notes, which the ONNX checker passes too.
  if (std::ranges::any_of(definition.attributes, is_named) || name.starts_with("__")) return;
  for (const NeutralAttribute& neutral : neutral_attributes) {
    if (neutral.op_type != definition.name || neutral.name != name) continue;
    const int64_t given = node.attribute<int64_t>(name);
    if (given != neutral.value) node.fail(fmt::format("{} is {}; only {} is supported", name, given, neutral.value));
    return;
  }
  node.fail(fmt::format("the attribute {} is unknown, and may change what the operator does", in_quotes(name)));
}

}  // namespace

// The check is part of the shape rule, since that runs before the kernel of any backend.
void refuse_unknown_attributes(Registry& registry) {
  for (const Operator* definition : registry.operators()) {
    if (definition->domain != domain) continue;
    for (OperatorBuilder& own : registry.own_definitions(domain, definition->name)) {
      own.shape([rule = definition->shape](ShapeContext& node) {
        for (const Attribute& attribute : node.node().attributes()) require_supported_attribute(node, attribute.name);
        rule(node);
      });
    }
  }
}

}  // namespace onnxray::ops::microsoft
