#pragma once

#include "onnxray/tensor.h"

/// The positions of GroupQueryAttention's inputs.
namespace onnxray::ops::gqa_input {
enum : size_t {
  query,
  key,
  value,
  past_key,
  past_value,
  last_keys,
  total_length,
  cosines,
  sines,
  position_ids,
  score_bias,
  sinks,
  key_scale,
  value_scale,
};
}  // namespace onnxray::ops::gqa_input

namespace onnxray::ops {

/// Where the tokens of one run of GroupQueryAttention lie in its cache. Each call throws Error if they do not fit.
struct ONNXRAY_API CacheUse {
  CacheUse(const Tensor& total_length, const Tensor& last_keys, int64_t queries);

  /// For each batch entry, where the last `count` tokens start. A prompt starts at 0 and is padded at its end.
  [[nodiscard]] Sizes starts(int64_t count) const;
  /// The same for new keys, which must leave no gap behind a past of that length.
  [[nodiscard]] Sizes starts_behind(int64_t count, int64_t past_length) const;
  /// The rotary position of those tokens, batch by batch. `position_ids` may be null.
  [[nodiscard]] Sizes positions(const Tensor* position_ids, int64_t count) const;

  int64_t total;
  bool is_prompt;
  Sizes ends;
};

}  // namespace onnxray::ops
