// Operators that make a tensor from a few numbers: ConstantOfShape, EyeLike, Range and OneHot.

#include <algorithm>
#include <numeric>

#include "operators.h"

namespace onnxray::gpu {
namespace {

void record_constant_of_shape(Recorder& step) {
  step.fill(step.output(0), step.upload(step.attribute<TensorPtr>("value")->load()));
}

void record_eye_like(Recorder& step) {
  const Operand y = step.output(0);
  const int64_t rows = y.shape[0];
  const int64_t columns = y.shape[1];
  const int64_t k = std::clamp(step.attribute<int64_t>("k"), -rows, columns);
  step.clear(y);
  const int64_t length = k < 0 ? std::min(rows + k, columns) : std::min(rows, columns - k);
  step.copy({length}, {step.scalar(y.type, 1), {0}}, {y, {columns + 1}, k < 0 ? -k * columns : k});
}

void record_range(Recorder& step) {
  const Operand y = step.output(0);
  Tensor numbers(is_floating(y.type) ? ElementType::Float : y.type, y.shape);
  const auto count_up = [&]<class Number>(Number start, Number delta) {
    std::vector<Number> all(numbers.size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = start + static_cast<Number>(i) * delta;
    numbers.assign(all);
  };
  if (is_floating(y.type)) {
    count_up(step.known(0).item<double>(), step.known(2).item<double>());
  } else {
    count_up(step.known(0).item<uint64_t>(), step.known(2).item<uint64_t>());
  }
  step.copy_all(step.upload(numbers), y);
}

void record_one_hot(Recorder& step) {
  const Operand indices = step.input(0);
  const Operand y = step.output(0);
  const ops::AxisSplit split(y.shape, step.own_axis(y.rank()));
  const std::string index = is_floating(indices.type) ? "saturated($0)" : "$0";
  std::string is_hot = "is_equal(" + index + ", $1)";
  if (step.opset() >= 11 && is_signed(indices.type)) is_hot += " || is_equal(" + index + ", $2)";
  const Sizes depth = {split.length, 1};
  const Operand marks = step.scratch(ElementType::UInt8, {split.outer, split.length, split.inner});
  step.map(
      {"choose_whole(" + is_hot + ", whole(1), whole(0))"},
      {indices.reshaped({split.outer, 1, split.inner}), counting(step, depth), counting(step, depth, -split.length)},
      marks);
  step.gather(step.input(2), {marks, {y.size()}, {0}, {1}, {2, 1}, 1}, y);
}

}  // namespace

Operand counting(Recorder& step, const Sizes& shape, int64_t first) {
  Sizes numbers(shape.at(0));
  std::iota(numbers.begin(), numbers.end(), first);
  return step.upload(Tensor::of(shape, numbers));
}

void add_generators(Implementations& table) {
  table.add("", "ConstantOfShape", {.record = record_constant_of_shape, .types = Types::Movable, .host_inputs = {0}});
  table.add("", "EyeLike", {.record = record_eye_like, .types = Types::Movable});
  table.add("", "Range", {.record = record_range, .types = Types::Computable, .host_inputs = {0, 1, 2}});
  table.add("", "OneHot", {.record = record_one_hot, .types = Types::Computable, .host_inputs = {1}});
}

}  // namespace onnxray::gpu
