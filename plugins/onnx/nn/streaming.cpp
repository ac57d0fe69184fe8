#include "common/streaming.h"

#include "onnx/nn/parts.h"

namespace onnxray::ops::nn {

void register_streaming(Registry& registry) {
  as_causal_conv(define(registry, "CausalConvWithState", {27}));
  as_linear_attention(define(registry, "LinearAttention", {27}), false);
}

}  // namespace onnxray::ops::nn
