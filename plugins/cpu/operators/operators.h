#pragma once

// The tuned kernels, a family to each file.

#include "cpu/runtime/step.h"

namespace onnxray::cpu {

void add_attention(StepTable& table);
void add_convolution(StepTable& table);
void add_elementwise(StepTable& table);
void add_integer_products(StepTable& table);
void add_matmul(StepTable& table);
void add_movement(StepTable& table);
void add_normalization(StepTable& table);
void add_packed_matmul(StepTable& table);
void add_pooling(StepTable& table);
void add_quantization(StepTable& table);
void add_transposed_convolution(StepTable& table);

}  // namespace onnxray::cpu
