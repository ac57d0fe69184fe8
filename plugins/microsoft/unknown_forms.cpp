// ONNX Runtime adds attributes, inputs and outputs to this domain's operators without a new opset, so the opset does
// not tell whether a node means what the rules and kernels here take it to mean.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "families.h"
#include "onnxray/node_context.h"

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
    {"CausalConvWithState", "input_channel_offset", 0},
    {"CausalConvWithState", "input_channels", 0},
    {"CausalConvWithState", "state_channels_last", -1},
    {"CausalConvWithState", "state_length", 0},
    {"CausalConvWithState", "state_update_capacity", 0},
    {"CausalConvWithState", "state_window", 0},
    {"GroupQueryAttention", "sliding_window_cache", 0},
    {"LinearAttention", "state_window", 0},
    {"MatMulNBits", "weight_prepacked", 0},
    {"MoE", "swiglu_limit_after_activation", 0},
    {"QMoE", "swiglu_limit_after_activation", 0},
});

/// ONNX Runtime takes any number but 1 for "off" in these, and any but 0 for "on" in others.
constexpr auto switches =
    std::to_array<std::string_view>({"ceil_mode", "do_rotary", "interleaved", "normalize_routing_weights",
                                     "rotary_interleaved", "unidirectional", "use_sparse_mixer"});

constexpr auto expert_activations =
    std::to_array<std::string_view>({"geglu", "gelu", "identity", "relu", "relu2", "silu", "swiglu"});

std::optional<std::string> unknown_attribute(const Operator& definition, const Attribute& attribute) {
  const auto* given = std::get_if<int64_t>(&attribute.value);
  if (given != nullptr && *given != 0 && *given != 1 && std::ranges::count(switches, attribute.name) > 0)
    return attribute.name + " other than 0 or 1";
  for (const NeutralAttribute& neutral : neutral_attributes) {
    if (neutral.op_type != definition.name || neutral.name != attribute.name) continue;
    if (given != nullptr && *given == neutral.value) return std::nullopt;
    return fmt::format("{} other than {}", neutral.name, neutral.value);
  }
  const auto is_named = [&](const Attribute& declared) { return declared.name == attribute.name; };
  // Names that start with two underscores are a program's own notes, which the ONNX checker passes too.
  if (!std::ranges::any_of(definition.attributes, is_named) && !attribute.name.starts_with("__")) {
    return "the attribute " + in_quotes(attribute.name);
  }
  const auto* text = std::get_if<std::string>(&attribute.value);
  if (attribute.name == "quant_type" && text != nullptr && *text != "int") return "quant_type " + in_quotes(*text);
  if (attribute.name == "activation_type" && text != nullptr && std::ranges::count(expert_activations, *text) == 0)
    return "activation_type " + in_quotes(*text);
  return std::nullopt;
}

std::optional<std::string> unknown_form(const NodeContext& node) {
  const Operator& definition = node.definition();
  if (node.input_count() > definition.max_inputs) return fmt::format("{} inputs", node.input_count());
  if (node.output_count() > definition.max_outputs) return fmt::format("{} outputs", node.output_count());
  for (const Attribute& attribute : node.node().attributes()) {
    if (std::optional<std::string> reason = unknown_attribute(definition, attribute)) return reason;
  }
  return std::nullopt;
}

}  // namespace

void exclude_unknown_forms(Registry& registry) {
  for (const Operator* definition : registry.operators()) {
    if (definition->domain != domain && definition->domain != nchwc_domain) continue;
    for (OperatorBuilder& own : registry.own_definitions(definition->domain, definition->name)) {
      own.excludes([particular = definition->excludes](const NodeContext& node) {
        const std::optional<std::string> reason = unknown_form(node);
        return reason || !particular ? reason : particular(node);
      });
    }
  }
}

}  // namespace onnxray::ops::microsoft
