#pragma once

// The tuned kernels, a family to each file.

#include "cpu/runtime/step.h"

namespace onnxray::cpu {

void add_attention(StepMakers& table);
void add_convolution(StepMakers& table);
void add_elementwise(StepMakers& table);
void add_fourier(StepMakers& table);
void add_integer_products(StepMakers& table);
void add_matmul(StepMakers& table);
void add_movement(StepMakers& table);
void add_normalization(StepMakers& table);
void add_packed_matmul(StepMakers& table);
void add_pooling(StepMakers& table);
void add_quantization(StepMakers& table);
void add_recurrent(StepMakers& table);
void add_reductions(StepMakers& table);
void add_resampling(StepMakers& table);
void add_rotary(StepMakers& table);
void add_summed_norms(StepMakers& table);
void add_transposed_convolution(StepMakers& table);

/// Joins element-wise nodes into chains that run as one loop.
void fuse_element_chains(RewriteContext& context, const rewrites::RoundingGuard& rounding);

}  // namespace onnxray::cpu
