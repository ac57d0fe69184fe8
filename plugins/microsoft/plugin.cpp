#include "costs.h"
#include "families.h"

ONNXRAY_PLUGIN("microsoft", registry) {
  using namespace onnxray::ops::microsoft;
  registry.set_newest_opset(domain, 1);
  registry.set_newest_opset(nchwc_domain, 1);
  register_activations(registry);
  register_attention(registry);
  register_attention_lstm(registry);
  register_block_quantized(registry);
  register_decoding(registry);
  register_delta_net(registry);
  register_embedding(registry);
  register_experimental(registry);
  register_expert_router(registry);
  register_experts(registry);
  register_gates(registry);
  register_generation(registry);
  register_group_query_attention(registry);
  register_hashing(registry);
  register_hyper_connections(registry);
  register_images(registry);
  register_lookups(registry);
  register_matrices(registry);
  register_multi_head_attention(registry);
  register_nchwc(registry);
  register_normalization(registry);
  register_paged_attention(registry);
  register_products(registry);
  register_qlinear(registry);
  register_quantized_lstm(registry);
  register_recurrent_states(registry);
  register_resampling(registry);
  register_rotary_embedding(registry);
  register_sparse_attention(registry);
  register_tensors(registry);
  register_tokenizer(registry);
  register_costs(registry);
  register_ranges(registry);
  register_continuity(registry);
  exclude_unknown_forms(registry);
}
