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

bool StepBuilder::has_weights(size_t input) const {
  return is_constant(input) &&
         std::ranges::all_of(shape(input), [](const Dim& size) { return size.is_integer() && size.integer() > 0; });
}

Weights StepBuilder::take(size_t input) {
  step_.packed_inputs[input] = true;
  return Weights::of(resources_->program, *node().input(input), resources_->pool.kernels());
}

void StepBuilder::reads_cache(execution::Step::Growth growth,
                              std::function<bool(const execution::Call&)> only_appends) {
  if (has_input(growth.input)) step_.caches.push_back(growth);
  step_.only_appends = std::move(only_appends);
}

}  // namespace onnxray::cpu
