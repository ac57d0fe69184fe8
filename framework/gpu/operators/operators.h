#pragma once

#include "onnxray/gpu/backend.h"

namespace onnxray::gpu {

inline constexpr std::string_view microsoft = "com.microsoft";

void add_along_axis(Implementations& table);
void add_attention(Implementations& table);
void add_channel_normalizations(Implementations& table);
void add_convolutions(Implementations& table);
void add_einsum(Implementations& table);
void add_elementwise(Implementations& table);
void add_generators(Implementations& table);
void add_indexed(Implementations& table);
void add_integer_products(Implementations& table);
void add_layer_normalizations(Implementations& table);
void add_matrix_products(Implementations& table);
void add_microsoft_attention(Implementations& table);
void add_movement(Implementations& table);
void add_quantization(Implementations& table);
void add_reductions(Implementations& table);
void add_resize(Implementations& table);
void add_windows(Implementations& table);

// What several of them share.

/// Sets `y[i, j, ...]` to `x[sources[0][i], sources[1][j], ...]`, or to `filler` where one of those is negative.
void remap_axes(Recorder& step, const Operand& x, const std::vector<Sizes>& sources, const Operand& y,
                const Operand& filler = {});
/// The order of axes that moves the `chosen` ones to the end.
std::vector<size_t> chosen_last(const std::vector<bool>& chosen);
/// The int64 numbers from `first` on, along the first axis of a shape whose others have size 1.
Operand counting(Recorder& step, const Sizes& shape, int64_t first = 0);
/// Sets output 0 to the mean of each line of input 0, or to its largest number.
void pool_globally(Recorder& step, const ops::AxisSplit& lines, bool is_maximum);
/// The sizes of a tensor of images in the order of ONNX, whichever way it is laid out.
Sizes planar_sizes(Sizes shape, bool is_channels_last);
/// `window` with a first axis of size 1, if it has only one.
ops::Window with_two_axes(ops::Window window);
/// The quantized constant that DequantizeLinear makes this input from, if it has one scale, or one for each index of
/// `column_axis`, or, being a matrix, blocks along its other axis.
std::optional<Quantization> quantization_of(const Recorder& step, size_t input, size_t column_axis);

}  // namespace onnxray::gpu
