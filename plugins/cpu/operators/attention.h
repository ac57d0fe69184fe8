#pragma once

// Scaled dot-product attention, for all operators that have it.

#include "cpu/operators/activation.h"
#include "onnxray/opkit/attention.h"

namespace onnxray::cpu {

/// Floats of [batch, heads, length, size], with any strides between the rows.
struct Heads {
  /// A slot of that shape; or half of one that has another axis of 2 in front.
  static Heads split(const Slot& slot, int64_t half = 0);
  /// `heads` heads of `size`, side by side in rows of `width`.
  static Heads merged(float* data, int64_t batch, int64_t length, int64_t width, int64_t heads, int64_t size);
  /// A slot of [batch, length, heads * size], or of [batch, heads, length, size].
  static Heads of(const Slot& slot, int64_t heads);
  /// Dense ones with these sizes, in memory of their own.
  [[nodiscard]] Heads scratch(const ThreadPool& pool, int64_t rows) const;

  [[nodiscard]] float* at(int64_t image, int64_t head, int64_t row = 0) const {
    return shifted(data, image * batch_stride + head * head_stride + row * stride);
  }
  /// Copies the first `rows` rows of one batch entry into `target`, from its row `first` on.
  void copy(int64_t image, int64_t head, int64_t rows, const Heads& target, int64_t first) const;

  float* data = nullptr;
  int64_t batch = 0;
  int64_t heads = 0;
  int64_t length = 0;
  int64_t size = 0;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t stride = 0;
  std::shared_ptr<float> owner = {};
};

/// Terms that broadcast to scores of [batch, heads, queries, keys].
struct ScoreBias {
  ScoreBias() = default;
  ScoreBias(const float* data, std::span<const int64_t> shape, std::shared_ptr<float> owner = {});

  const float* data = nullptr;
  std::array<int64_t, 4> strides = {};
  std::shared_ptr<float> owner;
};

struct Attention {
  /// What becomes of a query for which a hidden key, or the lack of any other, makes NaN.
  enum class Hidden {
    Spoil,           ///< NaN, as from the spelled-out nodes
    ZeroWeights,     ///< weights that are NaN become 0
    AreSkipped,      ///< a value without weight is not read, and a query that sees no key gets zeros
    AreNeverScored,  ///< nor does a key count whose bias is minus infinity
  };
  using Visible = ops::AttentionScores::Visible;

  Heads q;
  Heads k;
  Heads v;
  Heads y;
  float scale;
  Hidden hidden = Hidden::AreSkipped;
  float softcap = 0;
  std::array<ScoreBias, 2> biases = {};
  /// By batch entry and query; all keys if it is null.
  std::function<Visible(int64_t, int64_t)> visible = {};
  /// The others get the lowest float as their score, which ties with a bias as low.
  bool scores_others = false;

  void run(const ThreadPool& pool) const;
};

/// The tables of a rotary embedding, with a row for each position.
struct Rotation {
  const float* cosines;
  const float* sines;
  int64_t rows;
  int64_t stride;
  int64_t pairs;
  bool interleaved;

  /// `positions` has one for each batch entry and token. Throws Error if one has no row.
  void apply(const ThreadPool& pool, const Heads& from, const Sizes& positions, const Heads& to) const;
};

}  // namespace onnxray::cpu
