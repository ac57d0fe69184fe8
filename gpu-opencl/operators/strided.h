#pragma once

// Tensors seen through strides, and the few general launches that most operators are made of.

#include <array>

#include "onnxray/opkit/indexing.h"
#include "runtime/step.h"

namespace onnxray::opencl {

/// Elements of a tensor, addressed by the indices of a shape that is given with it. All numbers count elements.
struct View {
  /// The whole tensor, under its own shape.
  static View of(const Operand& tensor) { return {tensor, ops::strides_of(tensor.shape)}; }
  /// The tensor broadcast to `rank` axes.
  static View stretched(const Operand& tensor, size_t rank) {
    return {tensor, ops::broadcast_strides(tensor.shape, rank)};
  }

  Operand tensor = {};
  Sizes strides = {};
  int64_t offset = 0;
};

/// The indices of a shape in row-major order, with their offsets in up to four tensors. Axes are merged where possible.
struct Walk {
  struct Axis {
    int64_t size = 1;
    std::array<int64_t, 4> strides = {};
  };

  /// Empty strides stand for zeros.
  Walk(const Sizes& shape, const std::vector<Sizes>& strides);

  /// Removes an axis; gives one of size 1 if there is no such axis.
  Axis take(size_t axis);
  Axis take_last() { return take(axes.size() - 1); }
  [[nodiscard]] int64_t count() const;
  /// What `locate` in walk.cl reads.
  [[nodiscard]] Sizes table() const;

  std::vector<Axis> axes;
};

/// Launches a kernel that loops by `EACH_SPAN` (walk.cl).
void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns);
/// The same for one that loops up to so many times for each element. Its last parameter is `long span_elements`.
void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns, int64_t iterations_each);

/// Copies the elements of `shape`. They are converted if the types differ.
void copy_view(StepRecorder& step, const Sizes& shape, const View& from, const View& to);
/// The same, but faster where the two are contiguous along different axes.
void copy_permuted(StepRecorder& step, const Sizes& shape, const View& from, const View& to);
/// Copies all elements in order, whatever the two shapes.
void copy_all(StepRecorder& step, const Operand& from, const Operand& to);
/// Fills `to`, whatever its shape, with the transpose of `from` whose axis i is its axis `order[i]`.
void permute(StepRecorder& step, const Operand& from, const std::vector<size_t>& order, const Operand& to);
/// That transpose in scratch memory; `from` itself if no element moves.
Operand permuted(StepRecorder& step, const Operand& from, const std::vector<size_t>& order);

/// A tensor of one element.
Operand scalar_of(StepRecorder& step, ElementType type, double value);
/// Sets all of `to` to the first element of `value`.
void fill_with(StepRecorder& step, const Operand& to, const Operand& value);

/// An OpenCL expression over the elements `a` and `b` and the float `p`.
struct Formula {
  std::string_view text;
  View a;
  View b = {};
  float p = 0;
};
/// Sets each element of `to` by a formula. `to` may be one of its operands, under the same strides.
void compute(StepRecorder& step, const Sizes& shape, const View& to, const Formula& formula);

/// Sets `y[i, j, ...]` to `x[sources[0][i], sources[1][j], ...]`, or to `filler` where one of those is negative.
void remap(StepRecorder& step, const Operand& x, const std::vector<Sizes>& sources, const Operand& y,
           const Operand& filler = {});

/// The type to declare for an operand that may be omitted.
inline ElementType type_or(const Operand& operand, ElementType fallback) { return operand ? operand.type : fallback; }
/// The integers of a host input, or else those of the attribute that older opsets have instead; or none.
Sizes integers_of(const StepRecorder& step, size_t input, std::string_view attribute);
/// The node's `axis` attribute, counted from the front.
inline size_t axis_in(const StepRecorder& step, size_t rank) {
  return step.axis(step.attribute<int64_t>("axis"), rank);
}

}  // namespace onnxray::opencl
