#include "onnxray/opkit/streaming.h"

#include "onnx/nn/parts.h"

namespace onnxray::ops::nn {

void register_streaming(Registry& registry) {
  as_causal_conv(define(registry, "CausalConvWithState", {27, 28}));
  as_causal_conv(define(registry, "CausalConvWithState", {29})).attribute("dilation", 1);
  as_linear_attention(define(registry, "LinearAttention", {27, 28}), false);
  as_linear_attention(define(registry, "LinearAttention", {29}), false).outputs(2, 3).attribute("v_num_heads", 0);
}

}  // namespace onnxray::ops::nn
