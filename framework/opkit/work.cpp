#include "onnxray/opkit/work.h"

#include <algorithm>

namespace onnxray::ops {

void limit_work(ShapeContext& node, std::initializer_list<Shape> factors) {
  constexpr double most_steps = 1 << 22;
  for (size_t input = 0; input < node.input_count(); ++input) {
    if (node.has_input(input) && !node.input(input).inferred().content) return;
  }
  double steps = 1;
  for (const Shape& sizes : factors) {
    for (const Dim& size : sizes) steps *= size.is_integer() ? std::max(static_cast<double>(size.integer()), 1.0) : 1;
  }
  if (steps > most_steps) node.give_up("its inputs are constant, but computing it would take too long");
}

}  // namespace onnxray::ops
