// Operators that make a tensor from a few numbers: ConstantOfShape, EyeLike, Range and OneHot.

#include <algorithm>

#include "operators/operators.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

void record_constant_of_shape(StepRecorder& step) {
  fill_with(step, step.output(0), step.upload(step.attribute<TensorPtr>("value")->load()));
}

void record_eye_like(StepRecorder& step) {
  const Operand y = step.output(0);
  const int64_t rows = y.shape[0];
  const int64_t columns = y.shape[1];
  const int64_t k = std::clamp(step.attribute<int64_t>("k"), -rows, columns);
  fill_with(step, y, scalar_of(step, y.type, 0));
  const int64_t length = k < 0 ? std::min(rows + k, columns) : std::min(rows, columns - k);
  copy_view(step, {length}, {scalar_of(step, y.type, 1), {0}}, {y, {columns + 1}, k < 0 ? -k * columns : k});
}

void record_range(StepRecorder& step) {
  const Operand y = step.output(0);
  const auto number = [&](size_t input) {
    return is_floating(y.type) ? Argument(step.known(input).item<float>())
                               : Argument(step.known(input).item<int64_t>());
  };
  step.kernel("generators.cl", "range")
      .type("T", y.type)
      .define("NUMBER", is_floating(y.type) ? "float" : "long")
      .arguments({y, y.size(), number(0), number(2)})
      .over_elements({y.size()});
}

void record_one_hot(StepRecorder& step) {
  const Operand indices = step.input(0);
  const Operand y = step.output(0);
  const ops::AxisSplit split(y.shape, axis_in(step, y.rank()));
  fill_with(step, y, step.input(2));
  step.kernel("generators.cl", "one_hot")
      .bits("T", y.type)
      .type("I", indices.type)
      .arguments({indices, step.input(2), y, indices.size(), split.length, split.inner,
                  step.opset() >= 11 && is_signed(indices.type)})
      .over_elements({indices.size()});
}

}  // namespace

void add_generators(Implementations& table) {
  table.add("", "ConstantOfShape", {.record = record_constant_of_shape, .types = Types::Movable, .host_inputs = {0}});
  table.add("", "EyeLike", {.record = record_eye_like, .types = Types::Movable});
  table.add("", "Range", {.record = record_range, .types = Types::Computable, .host_inputs = {0, 1, 2}});
  table.add("", "OneHot", {.record = record_one_hot, .types = Types::Computable, .host_inputs = {1}});
}

}  // namespace onnxray::opencl
