#include "cpu/runtime/step.h"

#include <algorithm>

namespace onnxray::cpu {

ElementType StepBuilder::type(size_t input) const {
  return has_input(input) ? resources_->program.shapes().type(*node().input(input)).element_type : ElementType::Unknown;
}

const Shape& StepBuilder::shape_of(const Value& value) const {
  return resources_->program.shapes().type(value).shape.value();
}

bool StepBuilder::is_plain_float() const {
  for (size_t input = 0; input < input_count(); ++input) {
    if (has_input(input) && type(input) != ElementType::Float) return false;
  }
  return std::ranges::none_of(node().outputs().subspan(1), std::identity());
}

bool StepBuilder::is_constant(size_t input) const {
  return has_input(input) && resources_->program.stage(*node().input(input)) == Stage::Constant;
}

Weights StepBuilder::take(size_t input) {
  is_taken_[input] = true;
  return {resources_->program, *node().input(input)};
}

}  // namespace onnxray::cpu
