#pragma once

// The layers that carry a state of a fixed size from one run to the next, which ai.onnx took over from com.microsoft.

#include "onnxray/operator.h"

namespace onnxray::ops {

/// Gives a definition the signature, rule and kernel of CausalConvWithState along one axis.
ONNXRAY_API OperatorBuilder as_causal_conv(OperatorBuilder definition);
/// The same for LinearAttention. With `free_heads`, queries and keys may each have fewer heads than the values.
ONNXRAY_API OperatorBuilder as_linear_attention(OperatorBuilder definition, bool free_heads);

}  // namespace onnxray::ops
