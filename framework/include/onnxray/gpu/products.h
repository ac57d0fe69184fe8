#pragma once

// The one tiled product behind matrix products and convolutions. All strides and offsets count elements.

#include <limits>
#include <optional>

#include "onnxray/gpu/operand.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/window.h"

namespace onnxray::gpu {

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
  std::optional<Quantization> quantization = {};  ///< is read in place of `tensor`
  /// For a left factor of staged bytes, where these are bytes too: one zero point, one for each column, or none.
  Operand zeros = {};
};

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

  [[nodiscard]] int64_t rows() const { return images * height * width; }

  Operand left;  ///< floats, or the Int32 that `Recorder::stage_bytes` gave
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

/// Images, and the padded size that a product wants them to have.
struct Staging {
  /// Whether the channels of a place lie side by side.
  [[nodiscard]] bool has_channels_last() const { return is_channels_last || channels == 1 || height * width == 1; }
  [[nodiscard]] bool is_ready() const {
    return has_channels_last() && padded_height == height && padded_width == width;
  }

  Operand x;
  int64_t images;
  int64_t channels;
  int64_t height;
  int64_t width;
  bool is_channels_last;
  int64_t padded_height;
  int64_t padded_width;
  int64_t top = 0;
  int64_t left = 0;
};

/// A convolution with one filter for each channel.
struct Depthwise {
  Operand x;           ///< [images, height, width, channels]
  Operand weights;     ///< [taps, channels]
  ops::Window window;  ///< of two axes
  Operand result;
  ResultStrides strides;  ///< of the result and the addend
};

/// Matrices inside a tensor.
struct Matrices {
  Operand tensor;
  int64_t row_stride;
  int64_t column_stride;
  Sizes batch_strides = {};  ///< one for each axis of the batch; 0 where it is broadcast
  int64_t offset = 0;
};

/// `c = alpha * a * b` for each index of `batch`. `a` is rows by depth, and `b` is depth by columns.
struct ONNXRAY_API Product {
  /// Where `a`, `b` and `c` start, for each index of the batch.
  [[nodiscard]] Sizes starts() const;

  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrices a;
  Matrices b;  ///< packed once if it is a constant input
  Matrices c;  ///< its column stride is 1
  Sizes batch = {};
  float alpha = 1;
};

}  // namespace onnxray::gpu
