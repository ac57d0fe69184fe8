// Work that passes along each line in order: extremes, running sums and products, TopK, and the losses.

#include <bit>

#include "onnxray/opkit/choice.h"
#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

/// Launches a kernel of along_axis.cl that has a work item for each line of `x`. It takes a step for each element
/// and `more_steps`.
void over_each_line(StepRecorder& step, std::string_view entry, const Operand& x, const ops::AxisSplit& lines,
                    const std::vector<Argument>& more, int64_t more_steps = 0, int64_t iterations_each = 1) {
  const int64_t count = lines.outer * lines.inner;
  KernelCall call = step.kernel("along_axis.cl", entry);
  call.type("T", x.type).arguments({x, count, lines.length, lines.inner}).arguments(more);
  for (KernelCall& range : call.in_ranges(lines.length + more_steps, iterations_each)) range.over_tasks({count});
}

void record_top_k(StepRecorder& step) {
  const Operand x = step.input(0);
  const size_t axis = step.own_axis(x.rank());
  const Sizes shape = step.output(step.has_output(0) ? 0 : 1).shape;
  const Operand indices = step.has_output(1) ? step.output(1) : step.scratch(ElementType::Int64, shape);
  over_each_line(step, "top_k", x, {x.shape, axis},
                 {step.output(0), indices, shape[axis], step.attribute<int64_t>("largest", 1)}, shape[axis],
                 std::bit_width(static_cast<uint64_t>(shape[axis])) + 2);
}

void record_loss(StepRecorder& step) {
  Operand scores = step.input(0);
  const ops::AxisSplit split(scores.shape, 1);
  if (step.definition().name == "SoftmaxCrossEntropyLoss") {
    const Operand logarithms = step.scratch(ElementType::Float, scores.shape);
    step.softmax(scores, split, gpu::SoftmaxKind::Logarithm, logarithms);
    if (step.has_output(1)) step.copy_all(logarithms, step.output(1));
    scores = logarithms;
  }
  const Operand labels = step.input(1);
  const Operand y = step.output(0);
  const Operand terms = step.scratch(ElementType::Float, {2, labels.size()});
  step.kernel("along_axis.cl", "losses")
      .type("T", scores.type)
      .type("W", type_or(step.input(2), y.type))
      .type("I", labels.type)
      .arguments({scores, labels.size(), split.length, split.inner, labels, step.input(2), terms,
                  step.has_attribute("ignore_index"), step.attribute<int64_t>("ignore_index", 0),
                  Fault{"a label is outside the " + std::to_string(split.length) + " classes"}})
      .over_elements({labels.size()});
  const size_t reduction = ops::choice_of(step, "reduction", {"mean", "sum", "none"});
  if (reduction == 2) return step.copy_all(terms, y);
  const Operand sums = step.scratch(ElementType::Float, {2});
  step.fold(terms, {terms.shape, 1}, gpu::fold_of("ReduceSum", terms.type), sums);
  step.compute({}, {y}, {reduction == 0 ? "a / b" : "a", {sums}, {sums, {}, 1}});
}

}  // namespace

void StepRecorder::find_extremes(const Operand& x, const ops::AxisSplit& lines, bool largest, bool last,
                                 const Operand& y) {
  over_each_line(*this, "arg_extreme", x, lines, {y, largest, last});
}

void StepRecorder::accumulate(const Operand& x, const ops::AxisSplit& lines, gpu::Accumulation how, const Operand& y) {
  over_each_line(
      *this, "accumulate", x, lines,
      {y, scratch(ElementType::Int64, {lines.outer, lines.inner}), how.multiplies, how.reverse, how.exclusive});
}

void add_along_axis(Implementations& table) {
  table.add("", "TopK", {.record = with_own_kernels(record_top_k), .types = Types::Computable, .host_inputs = {1}});
  for (const auto* name : {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"})
    table.add("", name, {.record = with_own_kernels(record_loss), .types = Types::Computable});
}

}  // namespace onnxray::opencl
