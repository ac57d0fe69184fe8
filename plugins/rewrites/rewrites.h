#pragma once

#include <algorithm>

#include "onnxray/pattern.h"

namespace onnxray::rewrites {

inline bool is_one_of(const RewriteContext& context, const Node* node, std::initializer_list<const char*> op_types) {
  return std::ranges::any_of(op_types, [&](const char* op_type) { return is_op(context, node, op_type); });
}

// Every rewrite. plugin.cpp says what each does.

void bind_dims(RewriteContext& context);
void discard_shapes(RewriteContext& context);
void declare_shapes(RewriteContext& context);

void inline_functions(RewriteContext& context);
void fold_if(RewriteContext& context);
void remove_idle_loops(RewriteContext& context);
void spell_out_sizes(RewriteContext& context);

void fold_shapes(RewriteContext& context);
void shrink_shapes(RewriteContext& context);
void guard_reshapes(RewriteContext& context);
void fold_constants(RewriteContext& context);

void remove_no_ops(RewriteContext& context);
void remove_expands(RewriteContext& context);
void remove_dead(RewriteContext& context);
void localize_weights(RewriteContext& context);
void merge_initializers(RewriteContext& context);
void tie_weights(RewriteContext& context);
void merge_nodes(RewriteContext& context);
void merge_reshapes(RewriteContext& context);
void unflatten_gemm(RewriteContext& context);
void merge_transposes(RewriteContext& context);
void merge_slices(RewriteContext& context);
void merge_casts(RewriteContext& context);
void merge_reciprocals(RewriteContext& context);

void fuse_conv_pad(RewriteContext& context);
void fuse_conv_batch_norm(RewriteContext& context);
void fuse_group_norm(RewriteContext& context);
void fuse_layer_norm(RewriteContext& context);
void fuse_rms_norm(RewriteContext& context);
void fuse_gelu(RewriteContext& context);
void fuse_attention(RewriteContext& context);
void fuse_rotary_embedding(RewriteContext& context);
void fuse_scale(RewriteContext& context);
void fuse_bias(RewriteContext& context);

}  // namespace onnxray::rewrites
