#include "families.h"

ONNXRAY_PLUGIN("microsoft", registry) {
  using namespace onnxray::ops::microsoft;
  registry.set_newest_opset(domain, 1);
  register_activations(registry);
  register_attention(registry);
  register_block_quantized(registry);
  register_embedding(registry);
  register_experimental(registry);
  register_experts(registry);
  register_group_query_attention(registry);
  register_images(registry);
  register_multi_head_attention(registry);
  register_normalization(registry);
  register_products(registry);
  register_qlinear(registry);
  register_quantized_lstm(registry);
  register_recurrent_states(registry);
  register_rotary_embedding(registry);
  register_tokenizer(registry);
  register_ranges(registry);
  register_continuity(registry);
  exclude_unknown_forms(registry);
}
