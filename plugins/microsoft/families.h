#pragma once

#include "onnxray/plugin.h"

namespace onnxray::ops::microsoft {

inline constexpr std::string_view domain = "com.microsoft";
inline constexpr std::string_view nchwc_domain = "com.microsoft.nchwc";

/// Starts the definition of a deterministic operator with one output, which has the element type of input 0.
inline OperatorBuilder define(Registry& registry, std::string_view name) {
  return registry.op(domain, name).outputs(1).typed_like(0).deterministic();
}

void register_activations(Registry& registry);
void register_attention(Registry& registry);
void register_attention_lstm(Registry& registry);
void register_block_quantized(Registry& registry);
void register_decoding(Registry& registry);
void register_delta_net(Registry& registry);
/// Adds traits to the operators of the others, so it comes after them.
void register_continuity(Registry& registry);
void register_embedding(Registry& registry);
void register_experimental(Registry& registry);
void register_expert_router(Registry& registry);
void register_experts(Registry& registry);
void register_gates(Registry& registry);
void register_generation(Registry& registry);
void register_group_query_attention(Registry& registry);
void register_hashing(Registry& registry);
void register_hyper_connections(Registry& registry);
void register_images(Registry& registry);
void register_lookups(Registry& registry);
void register_matrices(Registry& registry);
void register_multi_head_attention(Registry& registry);
void register_nchwc(Registry& registry);
void register_normalization(Registry& registry);
void register_paged_attention(Registry& registry);
void register_products(Registry& registry);
void register_qlinear(Registry& registry);
void register_quantized_lstm(Registry& registry);
/// Adds range rules to the operators of the others, so it comes after them.
void register_ranges(Registry& registry);
void register_recurrent_states(Registry& registry);
void register_resampling(Registry& registry);
void register_rotary_embedding(Registry& registry);
void register_sparse_attention(Registry& registry);
void register_tensors(Registry& registry);
void register_tokenizer(Registry& registry);

/// Makes each operator that is registered so far exclude the nodes that have more than its definition,
/// beside those that it excludes already.
void exclude_unknown_forms(Registry& registry);

}  // namespace onnxray::ops::microsoft
