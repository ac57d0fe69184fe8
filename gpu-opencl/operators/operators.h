#pragma once

#include "runtime/implementation.h"

namespace onnxray::opencl {

/// All that the functions below add.
const Implementations& built_in_implementations();

void add_along_axis(Implementations& table);
void add_attention(Implementations& table);
void add_channel_normalizations(Implementations& table);
void add_channels_last_pool(Implementations& table);
void add_convolutions(Implementations& table);
void add_einsum(Implementations& table);
void add_elementwise(Implementations& table);
void add_fourier(Implementations& table);
void add_generators(Implementations& table);
void add_indexed(Implementations& table);
void add_layer_normalizations(Implementations& table);
void add_integer_products(Implementations& table);
void add_matrix_products(Implementations& table);
void add_microsoft_attention(Implementations& table);
void add_movement(Implementations& table);
void add_quantization(Implementations& table);
void add_recurrent(Implementations& table);
void add_reductions(Implementations& table);
void add_resize(Implementations& table);
void add_sampling(Implementations& table);
void add_trilu(Implementations& table);
void add_windows(Implementations& table);

}  // namespace onnxray::opencl
