#include "families.h"
#include "onnxray/opkit/streaming.h"

namespace onnxray::ops::microsoft {

void register_recurrent_states(Registry& registry) {
  as_causal_conv(define(registry, "CausalConvWithState")).attribute("ndim", 1).attribute("dilation", 1);
  as_linear_attention(define(registry, "LinearAttention"), true);
}

}  // namespace onnxray::ops::microsoft
