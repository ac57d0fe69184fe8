#pragma once

// What the kernels for scaled dot-product attention are given.

#include <optional>

#include "onnxray/gpu/operand.h"

namespace onnxray::gpu {

/// Queries, keys, values or results: [batch, heads, length, head size], with the last axis contiguous.
struct ONNXRAY_API Heads {
  /// A tensor of that shape, or of [batch, length, heads * head size].
  static Heads of(const Operand& tensor, int64_t heads);
  /// `count` indices from `first` on, of one axis.
  [[nodiscard]] Heads part(size_t axis, int64_t first, int64_t count) const;
  [[nodiscard]] Heads swapped(size_t first, size_t second) const;

  View view;
  Sizes shape;
};

/// A rotary embedding. A token's row in the tables is its element of `positions`, if any, plus its offset by `steps`.
struct ONNXRAY_API Rotation {
  /// Over the heads of `x` and their tokens: the offsets in `x`, `y` and `positions`, and that by `steps`.
  [[nodiscard]] Walk walk(const Heads& x, const Heads& y) const;
  [[nodiscard]] int64_t rows() const;
  /// What ends the run if a token has no row.
  [[nodiscard]] std::string fault() const;

  Operand cos;
  Operand sin;  ///< of the same type and width
  int64_t pairs;
  bool interleaved;
  View positions = {};  ///< over [batch, length]
  Sizes steps = {};     ///< over the same
};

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

/// How far GroupQueryAttention's cache is filled, for each batch entry. A prompt, which has `total` tokens, starts at 0
/// and is padded at its end; other tokens end at the last key.
struct CacheLengths {
  static constexpr std::string_view fault = "seqlens_k does not fit the new tokens, the past and total_sequence_length";

  Operand last_keys;
  int64_t fresh;   ///< the new tokens
  int64_t total;   ///< the last key must lie before this
  int64_t held;    ///< and the new tokens must not start beyond this
  Operand starts;  ///< int64: gets where the new tokens start
  Operand ends;    ///< and where the keys end
};

}  // namespace onnxray::gpu
