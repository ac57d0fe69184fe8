#pragma once

// What the operators of ai.onnx compute, as terms for `diff`. Each rule follows the specification and shares no code
// with the rewrites, whose faults it is to catch.

#include "onnxray/plugin.h"
#include "onnxray/terms.h"

namespace onnxray::term_rules {

void register_elementwise(Registry& registry);
void register_layers(Registry& registry);
void register_movement(Registry& registry);

/// Gives the rule to these operators, from opset `since` on.
inline void give(Registry& registry, std::initializer_list<std::string_view> names, int since,
                 const Terms::Value& rule) {
  for (const std::string_view name : names) registry.attach<Terms>("", name, rule, {since});
}

/// A list of integers as an operand of a function.
inline Term integers_term(const TermContext& node, const std::vector<int64_t>& integers) {
  return node.constant(Tensor::of<int64_t>({std::ssize(integers)}, integers));
}

/// The function of a Pad that only adds zeros. Its second operand has the pads of all axes, as Pad lists them.
inline constexpr std::string_view zero_pad = "ZeroPad";

}  // namespace onnxray::term_rules
