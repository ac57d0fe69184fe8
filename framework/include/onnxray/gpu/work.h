#pragma once

// What the kernels of a Recorder (recorder.h) are given, apart from products (products.h) and attention (attention.h).
// All strides and offsets count elements, and all texts are formulas (formulas.h).

#include <optional>

#include "onnxray/gpu/operand.h"
#include "onnxray/opkit/window.h"

namespace onnxray::gpu {

/// A real number from the reals `a` and `b`, which are elements of any type, and `p`. It calls no `formula_functions`.
struct Formula {
  std::string_view text;
  View a;
  View b = {};
  float p = 0;
};

/// How a line becomes one number. Bools count as integers. The texts call no `formula_functions`.
struct Fold {
  /// For integers, an infinity stands for the limit of their type.
  float neutral;
  std::string_view combine;       ///< of `a` and `b`
  std::string_view map = "x";     ///< of each element `x`, first
  std::string_view finish = "x";  ///< of the result `x` and the line's `length`, which is at least 1
  float p = 0;                    ///< which `map` and `finish` of reals may use
};

/// The fold of a Reduce operator, by that operator's name, for elements of `type`.
ONNXRAY_API Fold fold_of(std::string_view name, ElementType type);

enum class SoftmaxKind { Plain, Logarithm };

/// Floats, one for each line.
struct Moments {
  Operand mean;
  Operand variance;
};

/// `y = (sum - mean) / sqrt(variance + epsilon) * scale + shift` for each block of the axes from `axis` on, where
/// `sum = x + skip + bias`. Any operand but `x` may be omitted.
struct LayerNorm {
  Operand x;
  size_t axis;
  bool centered = true;  ///< otherwise the mean is taken to be 0
  float epsilon = 0;
  Operand skip = {};   ///< whole blocks, which are repeated
  Operand bias = {};   ///< one block
  Operand scale = {};  ///< this and `shift` broadcast to `x`
  Operand shift = {};

  Operand y = {};
  Operand sum = {};
  Operand mean = {};
  Operand inverse_deviation = {};
};

/// A running sum or product.
struct Accumulation {
  bool multiplies;
  bool reverse;
  bool exclusive;
};

/// Blocks of consecutive elements in some data, one for each index of `shape`. A tuple of indices chooses each, and may
/// count from the end.
struct ONNXRAY_API Blocks {
  /// What ends the run if an index is out of range.
  [[nodiscard]] std::string fault() const;

  Operand indices;
  Sizes shape;
  Sizes data_strides;   ///< what the position in `shape` adds to the offset of the block
  Sizes index_strides;  ///< where its tuple is
  Sizes limits;         ///< for each entry of a tuple, the size and the stride of its axis
  int64_t length;
};

/// What each index on one axis of a result reads: some offsets that lie `step` apart.
struct ONNXRAY_API Reach {
  [[nodiscard]] int64_t places() const { return std::ssize(entries) / 3; }
  [[nodiscard]] int64_t most_taps() const;

  int64_t step = 0;
  /// For each index: the first offset, how many there are, and how many there would be with the padding.
  Sizes entries = {};
};

/// Makes each element of `y` from a window in the same plane of `x`.
struct Pooling {
  /// An empty window gives 0, or the type's lowest number for `Largest`, which is NaN only if all elements are.
  enum class Kind { Sum, Mean, PaddedMean, Norm, Largest };

  Kind kind;
  Operand x;
  Operand y;  ///< may be omitted if there are `indices`
  int64_t planes;
  std::vector<Reach> axes;  ///< three
  float power = 0;          ///< of the norm
  Operand bias = {};        ///< for `Sum`: is repeated over the planes
  /// For `Largest`: gets each winner's offset in `x`, as MaxPool gives it; or with the axes of a plane reversed.
  Operand indices = {};
  bool reverses_indices = false;
  /// For images with their channels last, the window that `axes` come from, which has two axes. A plane is then an
  /// image, and each place has `channels` elements side by side.
  ops::Window window = {};
  int64_t channels = 1;
};

/// Which scale and zero point each element has. A parameter with one element serves all. Otherwise there is one for
/// each index along the split's axis, or, with a `block`, one for each block along it in each line.
struct Scaling {
  ops::AxisSplit split;
  int64_t block;
  Operand scale;
  Operand zero;  ///< may be omitted
};

/// The value of each code of a type with at most 8 bits, as floats.
ONNXRAY_API Tensor decoding_table(ElementType type);

}  // namespace onnxray::gpu
