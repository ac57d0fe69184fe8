#pragma once

// The steps of scaled dot-product attention.

#include "operators/strided.h"

namespace onnxray::opencl {

/// Queries, keys, values or results: [batch, heads, length, head size], with the last axis contiguous.
struct Heads {
  /// A tensor of that shape, or of [batch, length, heads * head size].
  static Heads of(const Operand& tensor, int64_t heads);
  /// `count` indices from `first` on, of one axis.
  [[nodiscard]] Heads part(size_t axis, int64_t first, int64_t count) const;
  [[nodiscard]] Heads swapped(size_t first, size_t second) const;

  View view;
  Sizes shape;
};

/// `past`, which may be omitted, and then `fresh`. They are put into `present` unless that is omitted.
Heads appended(StepRecorder& step, const Heads& past, const Heads& fresh, const Heads& present);

/// A rotary embedding. A token's row in the tables is its element of `positions`, if any, plus its offset by `steps`.
struct Rotation {
  Operand cos;
  Operand sin;
  int64_t pairs;
  bool interleaved;
  View positions = {};  ///< over [batch, length]
  Sizes steps = {};     ///< over the same
};
void rotate(StepRecorder& step, const Heads& x, const Rotation& rotation, const Heads& y);

struct Attention {
  /// The stages of the scores, as Attention's qk_matmul_output_mode numbers them.
  enum class Stage { Product, Capped, Masked, Weights };

  /// What becomes of weights that a plain softmax makes NaN. `Unseen` gives zeros to a query that sees no key.
  enum class Zeroed { Unseen, None, All };

  Heads query;
  Heads key;  ///< this and `value` may have fewer heads
  Heads value;
  Heads result;
  std::optional<float> scale = {};  ///< by default 1 / sqrt(head size)
  float soft_cap = 0;
  /// Is added to the scores, or hides where it is false. It broadcasts to them, over the first `covered` keys.
  Operand bias = {};
  std::optional<int64_t> covered = {};  ///< keys beyond these are hidden
  Operand lengths = {};                 ///< int64, for each batch entry: so are keys beyond these
  bool causal = false;
  int64_t unmasked_query = -1;  ///< one that `causal` does not hold for
  int64_t past = 0;             ///< the position of the first query among the keys
  Operand pasts = {};           ///< int64, for each batch entry: is added to that
  int64_t behind = -1;          ///< how many keys before its position a query sees, unless it is negative
  int64_t ahead = -1;           ///< and how many after it
  int64_t window = -1;          ///< how many keys a query sees at most, unless it is negative
  Operand sinks = {};           ///< a score for each head, which takes its share of the weight
  Operand shown = {};           ///< gets the scores at `stage`
  Stage stage = Stage::Product;
  Zeroed zeroed = Zeroed::Unseen;
};
void attend(StepRecorder& step, const Attention& attention);

}  // namespace onnxray::opencl
