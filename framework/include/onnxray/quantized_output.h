#pragma once

#include <cstddef>
#include <string_view>

namespace onnxray {

/// A trait: the integers of output 0 stand for `scale * (integer - zero_point)`, with these inputs as the two.
/// `diff` can then hold them against another model's floats.
struct QuantizedOutput {
  static constexpr std::string_view name = "onnxray.quantized_output";
  struct Value {
    size_t scale;
    size_t zero_point;
  };
};

}  // namespace onnxray
