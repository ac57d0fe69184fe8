#pragma once

#include "onnxray/datum.h"
#include "onnxray/registry.h"

namespace onnxray::tools {

/// How the integers of a value stand for real numbers.
struct Quantization {
  /// Nothing unless its operator says so, and the scale and zero point are single numbers in initializers.
  static std::optional<Quantization> of(const Registry& registry, const Value& value);

  [[nodiscard]] Tensor reals(const Tensor& integers) const;
  [[nodiscard]] Tensor integers(const Tensor& reals, ElementType type) const;

  double scale;
  double zero_point;
};

}  // namespace onnxray::tools
