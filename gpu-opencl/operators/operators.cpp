#include "operators/operators.h"

namespace onnxray::opencl {

const Implementations& built_in_implementations() {
  static const Implementations all = [] {
    Implementations table;
    add_along_axis(table);
    add_attention(table);
    add_channel_normalizations(table);
    add_channels_last_pool(table);
    add_convolutions(table);
    add_einsum(table);
    add_elementwise(table);
    add_fourier(table);
    add_generators(table);
    add_indexed(table);
    add_integer_products(table);
    add_layer_normalizations(table);
    add_matrix_products(table);
    add_microsoft_attention(table);
    add_movement(table);
    add_quantization(table);
    add_recurrent(table);
    add_reductions(table);
    add_resize(table);
    add_sampling(table);
    add_trilu(table);
    add_windows(table);
    return table;
  }();
  return all;
}

}  // namespace onnxray::opencl
