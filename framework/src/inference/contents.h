#pragma once

// What is in a node's outputs, beyond what its rule says: by views, by moved elements, and by running its kernel.

#include "inference/rule_call.h"

namespace onnxray::inference {

/// Whether a tensor is so like a shape that its unknown elements are worth following.
bool may_be_sizes(const Type& type);

/// Completes the outputs of a call whose rule has run. `budget` is the number of bytes that may still be computed.
void derive_contents(RuleCall& call, int64_t& budget);

/// Turns `elements` that are all numbers into `content`, and drops them if none is known or they do not fit the shape.
void settle_elements(Inferred& value);

}  // namespace onnxray::inference
