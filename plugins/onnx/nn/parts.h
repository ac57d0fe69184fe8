#pragma once

// The parts of the family of neural-network operators, and what they share.

#include "onnxray/kernel_context.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"
#include "onnxray/opkit/quantization.h"
#include "onnxray/opkit/work.h"
#include "onnxray/registry.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::nn {

void register_attention(Registry& registry);
void register_batch_normalization(Registry& registry);
void register_convolutions(Registry& registry);
void register_dropout(Registry& registry);
void register_losses(Registry& registry);
void register_normalizations(Registry& registry);
void register_pools(Registry& registry);
void register_recurrent(Registry& registry);
void register_regions(Registry& registry);
void register_resize(Registry& registry);
void register_sampling(Registry& registry);
void register_streaming(Registry& registry);
void register_suppression(Registry& registry);
void register_unpooling(Registry& registry);

/// A deterministic operator of ai.onnx with one output, whose element type is that of input 0.
OperatorBuilder define(Registry& registry, std::string_view name, OpsetRange opsets = {});

/// The `count` elements of a vector of sizes, which are required not to be negative. `name` is the input's.
Shape sizes_in(ShapeContext& node, size_t input, size_t count, std::string_view name);

}  // namespace onnxray::ops::nn
