#pragma once

#include "onnxray/results/shapes.h"

namespace onnxray::cli {

/// Something that is unknown about a shape.
struct Gap {
  std::string what;   ///< `the rank`, or a made-up size
  std::string place;  ///< where it first became unknown
  std::string reason;
  std::string remedy;  ///< empty if the reason says it, or nothing would help
};

/// None if the shape is exact.
std::vector<Gap> shape_gaps(const Registry& registry, const Shapes& shapes, const Value& value);

}  // namespace onnxray::cli
