#pragma once

// The groups of arithmetic operators. Each has a file.

#include "onnxray/kernel_context.h"
#include "onnxray/opkit/operands.h"
#include "onnxray/registry.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::math {

/// Starts the definition of a deterministic operator with one output.
OperatorBuilder define(Registry& registry, std::string_view name, OpsetRange opsets, size_t min_inputs,
                       size_t max_inputs);

void register_unary(Registry& registry);
void register_binary(Registry& registry);
void register_gated(Registry& registry);
void register_variadic(Registry& registry);
void register_casts(Registry& registry);
void register_reductions(Registry& registry);
void register_along_axis(Registry& registry);
void register_matrices(Registry& registry);
void register_einsum(Registry& registry);
void register_quantized(Registry& registry);
void register_packing(Registry& registry);
void register_dequantize_packed(Registry& registry);
void register_random(Registry& registry);

}  // namespace onnxray::ops::math
