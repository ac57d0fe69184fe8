#pragma once

#include <optional>

#include "cpu/runtime/step.h"
#include "onnxray/opkit/fused.h"

namespace onnxray::cpu {

/// Nothing for one that has no loop.
std::optional<UnaryFunction> function_of(const ops::FusedActivation& activation);

/// The activation of a fused operator: a clamp while the sums are in registers, or else a pass over what is in the
/// cache.
class Activation {
 public:
  Activation() = default;
  explicit Activation(const NodeContext& node);

  [[nodiscard]] Finish finish(const float* bias, const float* addend) const { return {bias, addend, low_, high_}; }
  /// Does what `finish` leaves undone.
  void complete(const Kernels& kernels, float* data, int64_t count, int64_t rows = 1, int64_t stride = 0) const {
    for (int64_t row = 0; later_ && row < rows; ++row)
      kernels.unary(*later_, data + row * stride, data + row * stride, count);
  }
  /// All of it.
  void apply(const Kernels& kernels, float* data, int64_t count) const {
    if (later_ || low_ != Finish().low || high_ != Finish().high)
      kernels.unary(later_.value_or(UnaryFunction{Unary::Clip, low_, high_}), data, data, count);
  }

 private:
  float low_ = Finish().low;
  float high_ = Finish().high;
  std::optional<UnaryFunction> later_;
};

/// `pointer + offset`, or null.
template <class T> T* shifted(T* pointer, int64_t offset) { return pointer == nullptr ? nullptr : pointer + offset; }

}  // namespace onnxray::cpu
