#pragma once

// Work on each line along one axis of a tensor, which is seen as [outer, length, inner].

#include "operators/strided.h"

namespace onnxray::opencl {

/// The tensor seen with the axes [first, end) as its lines.
ops::AxisSplit lines_over(const Sizes& shape, size_t first, size_t end);

/// Launches a kernel that starts with `BEGIN_LINE` (lines.cl), and passes `JOIN` so many times. Appends the arguments
/// for its parameters `LINES`. With `whole_lines`, a chunk never holds two elements of one line.
void over_lines(StepRecorder& step, KernelCall& call, const ops::AxisSplit& lines, int64_t joins,
                bool whole_lines = false);

/// How a line becomes one number. The texts are OpenCL expressions that hold for scalars and vectors.
struct Fold {
  std::string_view neutral;
  std::string_view combine;       ///< of `a` and `b`
  std::string_view map = "x";     ///< of each element `x`, first
  std::string_view finish = "x";  ///< of the result `x` and the line's `length`
  float p = 0;                    ///< which `map` and `finish` may use
};

/// The fold of a Reduce operator, by that operator's name, for elements of `type`.
Fold fold_of(std::string_view name, ElementType type);
/// Sets `y`, which has an element for each line of `x`.
void fold_lines(StepRecorder& step, const Operand& x, const ops::AxisSplit& lines, const Fold& fold, const Operand& y);

/// Sets output 0 to the mean of each line of input 0, or to its largest number.
void pool_globally(StepRecorder& step, const ops::AxisSplit& lines, bool is_maximum);

enum class SoftmaxKind { Plain, Logarithm };
/// `y` may be the memory of `x`.
void softmax_lines(StepRecorder& step, const Operand& x, const ops::AxisSplit& lines, SoftmaxKind kind,
                   const Operand& y);

/// The order of axes that moves the `chosen` ones to the end.
std::vector<size_t> chosen_last(const std::vector<bool>& chosen);

}  // namespace onnxray::opencl
