#pragma once

// The one tiled kernel behind matrix products and convolutions. All strides and offsets count elements.

#include <optional>

#include "onnxray/opkit/fused.h"
#include "runtime/step.h"

namespace onnxray::opencl {

/// Right factors as they are stored: row k of one is at `k / run * run_stride + k % run * row_stride`.
struct RightFactors {
  Operand tensor;
  int64_t columns;
  int64_t depth;
  int64_t row_stride;
  int64_t column_stride;
  Sizes starts = {0};
  int64_t run = std::numeric_limits<int64_t>::max();
  int64_t run_stride = 0;
};

/// Says that the factors are a stream of numbers of up to 8 bits, each standing for `(number - zero) * scale`.
/// Columns are counted through all factors.
struct Quantization {
  Operand numbers;
  int64_t bits;
  Operand scales;
  Operand zeros;  ///< numbers like the factors', or floats, or absent
  int64_t usual_zero = 0;
  int64_t block = std::numeric_limits<int32_t>::max();  ///< rows that share a scale
  int64_t column_stride = 0;                            ///< among the scales and zero points
  int64_t block_stride = 0;
  int64_t zero_pitch = 0;  ///< if each column's zero points start at a byte: the bits between those
};

/// The quantized constant that DequantizeLinear makes this input from, if it has one scale, or one for each index of
/// `column_axis`, or, being a matrix, blocks along its other axis.
std::optional<Quantization> quantization_of(const StepRecorder& step, size_t input, size_t column_axis);

/// Right factors in the order in which the kernel reads them.
struct Panels {
  Operand weights;
  int64_t columns;
  int64_t width;  ///< of a panel
  Sizes starts;   ///< of each factor
  int64_t panel_stride;
  int64_t row_stride;
  int64_t bits = 0;
  Operand steps = {};
  int64_t block = std::numeric_limits<int32_t>::max();
};

/// Done once if the factors are constant. Quantized ones stay so. Others are left where they are, if they can be read
/// there and that is done for few `rows` only.
Panels pack(StepRecorder& step, const RightFactors& factors, int64_t rows,
            const std::optional<Quantization>& quantization = {});
/// In panels of this width, a multiple of 16.
Panels pack_floats(StepRecorder& step, const RightFactors& factors, int64_t width);

/// For a left factor of pairs of shorts, as Int32. The factors are bytes, with one zero point, one for each column or
/// none. Each of their runs is padded to whole pairs.
Panels pack_pairs(StepRecorder& step, const RightFactors& factors, const Operand& zeros);

/// `activation(sum * alpha * scale + shift + beta * addend)`. The tensors have the result's type, and may be absent.
struct Epilogue {
  Operand scale = {};  ///< for each column
  Operand shift = {};
  Operand addend = {};
  float alpha = 1;
  float beta = 1;
  ops::FusedActivation activation = {};
  /// These are for sums of integers only: one element that stands for `alpha`, and an Int32 to add to each column's
  /// sums.
  Operand factor = {};
  Operand offsets = {};

  /// Adds the macros and arguments of kernels/epilogue.cl.
  void apply(KernelCall& call, const Operand& result) const;
};

/// Where the element for an image, a place in it, and a column is.
struct ResultStrides {
  int64_t image;
  int64_t place;
  int64_t column;
};

/// A row of the left factor belongs to one of `height` by `width` places of an image, and is some runs of elements.
/// A plain matrix is one image of one line, with one run.
struct Tiling {
  /// One product of the batch. The addend starts where the result does.
  struct Member {
    int64_t left_start;
    int64_t right_factor;
    int64_t result_start;
    int64_t first_column = 0;  ///< in the scale and shift
  };

  Operand left;
  int64_t images = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t image_stride = 0;
  int64_t line_stride = 0;
  int64_t place_stride = 0;
  Sizes runs = {0};  ///< where each starts in a row
  int64_t run = 0;   ///< the elements in each
  int64_t element_stride = 1;

  Operand result = {};  ///< Int32 for sums of integers as they are; the members then lie side by side in it
  ResultStrides result_strides = {};
  ResultStrides addend_strides = {};
  std::vector<Member> batch = {};
};

void multiply_tiles(StepRecorder& step, const Tiling& tiling, const Panels& panels, const Epilogue& epilogue);

}  // namespace onnxray::opencl
