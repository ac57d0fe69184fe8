#pragma once

// What the operators of ai.onnx compute, as terms for `diff`. Each rule follows the specification and shares no code
// with the rewrites, whose faults it is to catch.

#include "onnxray/attach.h"
#include "onnxray/plugin.h"
#include "onnxray/terms.h"

namespace onnxray::term_rules {

void register_elementwise(Registry& registry);
void register_layers(Registry& registry);
void register_movement(Registry& registry);

/// A list of integers as an operand of a function.
inline Term integers_term(const TermContext& node, const std::vector<int64_t>& integers) {
  return node.constant(Tensor::of<int64_t>({std::ssize(integers)}, integers));
}

/// The function of a Pad that only adds zeros. Its second operand has the pads of all axes, as Pad lists them.
inline constexpr std::string_view zero_pad = "ZeroPad";

}  // namespace onnxray::term_rules
