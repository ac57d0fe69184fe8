#pragma once

// The inner loops. This folder is compiled once for each instruction set, so it must use no inline function that other
// code shares: the linker could pick the copy that a processor lacks the instructions for.
// Strides count elements unless they say otherwise, and nothing needs to be aligned.

#include <cstddef>
#include <cstdint>

namespace onnxray::cpu {

/// What is done to sums while they are in registers: `clamp(sum + bias + addend, low, high)`. Pointers may be null.
struct Finish {
  const float* bias = nullptr;    ///< one for each column
  const float* addend = nullptr;  ///< laid out as the result, which may be the same memory
  float low = -__builtin_inff();
  float high = __builtin_inff();
};

/// Some rows of a matrix times one panel of another. A word is a float, or four bytes that are multiplied in pairs.
///
/// A row of the left factor has `depth` words at each of its taps. The panel has a line for each of those words, with
/// a word for each column, filled up to whole vectors.
struct Tile {
  const std::byte* left;
  const int64_t* rows;  ///< byte offsets from `left`
  int64_t row_count;
  const int64_t* taps;  ///< byte offsets from a row
  int64_t tap_count;
  int64_t depth;
  const std::byte* panel;
  int64_t columns;
  void* result;  ///< floats or int32
  int64_t result_stride;
  Finish finish = {};  ///< for bytes, only the addend counts
  /// Bytes that are needed next, and are fetched meanwhile. They follow the panel, unless `next` says where they are.
  int64_t upcoming = 0;
  const std::byte* next = nullptr;
};

/// Pixels of a channels-last image that are each made from the same pattern of others.
struct Stencil {
  enum class Kind { Largest, Sum, Weighted };

  Kind kind;
  const float* image;
  int64_t image_step;  ///< from one pixel's pattern to the next
  const int64_t* taps;
  const float* const* weights;  ///< for each tap, one for each channel
  int64_t tap_count;
  float* result;
  int64_t result_step;
  int64_t pixels;
  int64_t channels;
  float divisor = 1;   ///< for `Sum`
  Finish finish = {};  ///< for `Weighted`
};

enum class Unary : uint8_t {
  Clip,
  LeakyRelu,
  Sigmoid,
  HardSigmoid,
  HardSwish,
  Tanh,
  Gelu,
  FastGelu,
  QuickGelu,
  Elu,
  Selu,
  Softplus,
  Softsign,
  Mish,
  Sqrt,
  Reciprocal,
  Square,
  Cube,
  Exp,
  Log,
  Erf,
  Sin,
  Cos,
};

/// With the parameters of `ops::FusedActivation`.
struct UnaryFunction {
  Unary kind;
  float alpha = 0;
  float beta = 0;
};

/// The element types that loops are made for. `Half` and `Brain`, float16 and bfloat16, convert to and from `Float`.
enum class Number : uint8_t { Float, Double, Int64, Int32, Int8, UInt8, Bool, Half, Brain };

/// Functions whose results are exact, or rounded correctly. Integers wrap, and their divisor must be positive.
enum class Operation : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  PRelu,
  Neg,
  Abs,
  Floor,
  Ceil,
  Round,
  IsNaN,
  Equal,
  Less,
  Greater,
  LessOrEqual,
  GreaterOrEqual,
  And,
  Or,
  Xor,
  Not,
  Where,
};

/// Over dense operands, of which it reads as many as its function has. The result may be one of the same width.
using ElementLoop = void (*)(const void* a, const void* b, const void* c, void* y, int64_t count);

/// Rows of an operand. Along a row it moves by `step`, which is 0 or 1.
struct Strided {
  const float* data;
  int64_t row_stride;
  int64_t step;
};

struct Normalization {
  const float* scale;  ///< these two may be null
  const float* shift;
  float epsilon;
  bool centers;
};

/// Up to 4 rows of weights, with a zero point for each column.
struct ByteRows {
  const uint8_t* data;
  int64_t stride;
  int64_t rows;
  int64_t columns;
  bool is_signed;
  const int32_t* zeros;
};

/// Rows of sums of bytes, and what corrects them for the data's zero point: `sums - left_zero * column_sums + bias`.
struct IntegerSums {
  const int32_t* sums;
  int64_t stride;
  int64_t rows;
  int64_t count;
  int32_t left_zero;
  const int32_t* column_sums;     ///< of the weights minus their zero points
  const int32_t* bias = nullptr;  ///< may be null
};

/// Lines of 4-bit weights. A word has 8 lines of one column, and each block of lines has a scale and a zero point.
struct NibblePanel {
  const uint32_t* words;
  const float* scales;
  const float* zeros;
  int64_t width;  ///< of a line, in whole vectors
  int64_t block_lines;
  int64_t zero_step;  ///< from block to block: the width, or 0 if all have the same
};

/// Dense rows of 16-bit numbers, with a scale and their sum for each block. Of each 8, the halves are interleaved.
struct BlockRows {
  int16_t* numbers;
  float* scales;
  float* sums;
  int64_t lines;
  int64_t blocks;
};

/// The side of a tile of Winograd's F(4x4, 3x3) in the result and in the image, and the number of its products.
constexpr int64_t winograd_step = 4;
constexpr int64_t winograd_side = 6;
constexpr int64_t winograd_points = winograd_side * winograd_side;
/// The number of products of F(4, 4), which has the same step.
constexpr int64_t line_points = 7;

struct Kernels {
  int64_t lanes;          ///< words in a vector
  int64_t panel_columns;  ///< the most that a tile can have

  void (*multiply)(const Tile&);
  /// The same with half a word for each element of the panel.
  void (*multiply_halves)(const Tile&);
  void (*multiply_brains)(const Tile&);
  /// Unsigned bytes on the left, and signed ones in the panel. The sums are added to an addend of int32, if any.
  void (*multiply_bytes)(const Tile&);
  /// Whether the sum of each pair of bytes in the panel must lie from -128 to 128, as 16 bits hold its products.
  bool needs_small_pairs;
  /// `target[column][row] = source[row][column]`, for words of any kind.
  void (*transpose)(const void* source, int64_t source_stride, int64_t rows, int64_t columns, void* target,
                    int64_t target_stride);
  /// `target[row][i] = source[row][indices[i]]`, for dense rows of at least `lanes` columns.
  /// It is quick where neighbours come from few places.
  void (*pick_columns)(const float* source, int64_t columns, int64_t rows, const int32_t* indices, int64_t count,
                       float* target);
  void (*stencil)(const Stencil&);

  /// The largest magnitude in each of some dense rows; infinity or NaN where a row has one.
  void (*row_magnitudes)(const float* x, int64_t rows, int64_t count, float* y);
  /// The transforms take vectors of `count` channels, and have those of the points `stride` apart.
  void (*winograd_filter)(const float* taps, int64_t tap_stride, int64_t count, float* points, int64_t stride);
  void (*winograd_input)(const float* const* pixels, int64_t count, float* points, int64_t stride);
  /// `offsets` are those of the 16 pixels in the result and the addend; negative for one that is outside.
  void (*winograd_output)(const float* points, int64_t stride, int64_t count, float* result, const int64_t* offsets,
                          const Finish&);
  /// The same along one axis, for a chunk of up to 4 taps that lie `count` apart.
  void (*line_filter)(const float* taps, int64_t tap_count, int64_t count, float* points, int64_t stride);
  void (*line_input)(const float* const* pixels, int64_t count, float* points, int64_t stride);
  void (*line_output)(const float* points, int64_t stride, int64_t count, float* result, const int64_t* offsets,
                      const Finish&);

  // A result may be the memory of an operand of the same size.
  void (*unary)(UnaryFunction, const float* x, float* y, int64_t count);
  /// These two give null for types that they have no loop for. Where's is that of its choices.
  ElementLoop (*loop_for)(Operation, Number);
  ElementLoop (*conversion)(Number from, Number to);
  /// Fills each dense row with one element of `width` bytes; those lie `stride` elements apart.
  void (*repeat)(const void* x, int64_t stride, int64_t width, void* y, int64_t rows, int64_t count);
  /// Each row times `scale`, which has the same step as the bias.
  void (*scale_shift)(const float* x, Strided scale, const Finish&, float* y, int64_t rows, int64_t count);
  void (*normalize)(const float* x, const Normalization&, float* y, int64_t count);
  /// Of `x * scale + mask`; the mask may be null. False if the result is NaN.
  bool (*softmax)(const float* x, float scale, const float* mask, float* y, int64_t count, bool keeps_subnormals);
  float (*sum)(const float* x, int64_t count);
  /// The products of one vector with each of some rows, and the sum of some rows by their weights.
  void (*dot_rows)(const float* vector, const float* rows, int64_t stride, int64_t row_count, int64_t count, float* y);
  void (*weigh_rows)(const float* weights, const float* rows, int64_t stride, int64_t row_count, int64_t count,
                     float* y);
  /// Each of `rows` dense rows is the sum of `taps` rows of `x` by their weights. A row of weight 0 is not read.
  void (*interpolate)(const float* x, const int64_t* indices, const float* weights, int64_t taps, int64_t rows,
                      int64_t count, float* y);
  /// Turns pairs of neighbours, or else of one element from each half.
  void (*rotate)(const float* x, const float* cosines, const float* sines, int64_t pairs, bool interleaved, float* y);

  /// Widens `limits[0]` and `limits[1]` to all numbers.
  void (*widen_range)(const float* x, int64_t count, float* limits);
  /// `round(x / scale) + zero`, saturated to a signed or unsigned byte.
  void (*quantize)(const float* x, float scale, int32_t zero, bool is_signed, void* y, int64_t count);
  void (*dequantize)(const void* x, float scale, int32_t zero, bool is_signed, float* y, int64_t count);
  /// Makes a panel's line of `(byte - zero + part) >> shift`, and adds that to each column's sum if there are sums.
  /// Returns the largest magnitude of a result; or of a pair's sum less 1, if that counts and is more.
  int32_t (*pack_bytes)(const ByteRows&, int32_t part, int32_t shift, bool counts_pairs, void* line, int32_t* sums);
  void (*correct_integers)(const IntegerSums&, int32_t* y, int64_t stride);
  /// The corrected sums times `factor * scales`, then finished.
  void (*scale_integers)(const IntegerSums&, float factor, const float* scales, const Finish&, float* y,
                         int64_t stride);
  /// Writes the lines from `first`, a multiple of 8, as a panel of floats.
  void (*expand_nibbles)(const NibblePanel&, int64_t first, int64_t lines, float* panel);
  /// One row of `lines` floats, a multiple of 8, times the panel.
  void (*multiply_nibbles)(const NibblePanel&, const float* row, int64_t lines, float* y, int64_t columns);
  /// Fills the first row. False if a block has an infinity or NaN, or only tiny numbers.
  bool (*quantize_blocks)(const float* x, int64_t block_lines, const BlockRows&);
  /// Of the tile it takes the counts, the result and the bias.
  void (*multiply_blocks)(const NibblePanel&, const BlockRows&, const Tile&);
};

// `has_vnni` says whether the processor multiplies bytes in one instruction.
namespace portable {
Kernels kernels(bool has_vnni);
}
namespace avx2 {
Kernels kernels(bool has_vnni);
}
namespace avx512 {
Kernels kernels(bool has_vnni);
}

}  // namespace onnxray::cpu
