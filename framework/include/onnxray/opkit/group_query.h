#pragma once

#include <cstddef>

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
