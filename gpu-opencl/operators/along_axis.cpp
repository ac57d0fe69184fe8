// The Softmax family, ArgMax and ArgMin, running sums and products, TopK, and the losses.

#include <bit>

#include "onnxray/opkit/choice.h"
#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

/// Before opset 13, all axes from `axis` on count as one.
ops::AxisSplit softmax_split(const StepRecorder& step) {
  const Sizes shape = step.input(0).shape;
  const bool past_the_end = step.attribute<int64_t>("axis") == std::ssize(shape);
  const size_t axis = past_the_end ? shape.size() : axis_in(step, shape.size());
  return lines_over(shape, axis, step.opset() < 13 ? shape.size() : axis + 1);
}

void record_softmax(StepRecorder& step) {
  const auto kind = step.definition().name == "LogSoftmax" ? SoftmaxKind::Logarithm : SoftmaxKind::Plain;
  softmax_lines(step, step.input(0), softmax_split(step), kind, step.output(0));
}

/// Launches a kernel of along_axis.cl that has a work item for each line of input 0. It takes a step for each element
/// and `more_steps`.
void over_each_line(StepRecorder& step, std::string_view entry, const ops::AxisSplit& lines,
                    const std::vector<Argument>& more, int64_t more_steps = 0, int64_t iterations_each = 1) {
  const Operand x = step.input(0);
  const int64_t count = lines.outer * lines.inner;
  KernelCall call = step.kernel("along_axis.cl", entry);
  call.type("T", x.type).arguments({x, count, lines.length, lines.inner}).arguments(more);
  for (KernelCall& range : call.in_ranges(lines.length + more_steps, iterations_each)) range.over_tasks({count});
}

void record_hardmax(StepRecorder& step) {
  const ops::AxisSplit lines = softmax_split(step);
  const Operand peaks = step.scratch(ElementType::Int64, {lines.outer, lines.inner});
  over_each_line(step, "arg_extreme", lines, {peaks, true, false});
  over_each_line(step, "mark_peaks", lines, {peaks, step.output(0)});
}

void record_arg_extreme(StepRecorder& step) {
  const Operand x = step.input(0);
  if (x.size() == 0) step.fail("the axis is empty, so it has no extreme element");
  over_each_line(step, "arg_extreme", {x.shape, axis_in(step, x.rank())},
                 {step.output(0), step.definition().name == "ArgMax", step.attribute<int64_t>("select_last_index", 0)});
}

void record_accumulation(StepRecorder& step) {
  const Operand x = step.input(0);
  const ops::AxisSplit lines(x.shape, step.axis(step.known(1).item<int64_t>(), x.rank()));
  over_each_line(step, "accumulate", lines,
                 {step.output(0), step.scratch(ElementType::Int64, {lines.outer, lines.inner}),
                  step.definition().name == "CumProd", step.flag("reverse"), step.flag("exclusive")});
}

void record_top_k(StepRecorder& step) {
  const Operand x = step.input(0);
  const size_t axis = axis_in(step, x.rank());
  const Sizes shape = step.output(step.has_output(0) ? 0 : 1).shape;
  const Operand indices = step.has_output(1) ? step.output(1) : step.scratch(ElementType::Int64, shape);
  over_each_line(step, "top_k", {x.shape, axis},
                 {step.output(0), indices, shape[axis], step.attribute<int64_t>("largest", 1)}, shape[axis],
                 std::bit_width(static_cast<uint64_t>(shape[axis])) + 2);
}

void record_loss(StepRecorder& step) {
  Operand scores = step.input(0);
  const ops::AxisSplit split(scores.shape, 1);
  if (step.definition().name == "SoftmaxCrossEntropyLoss") {
    const Operand logarithms = step.scratch(ElementType::Float, scores.shape);
    softmax_lines(step, scores, split, SoftmaxKind::Logarithm, logarithms);
    if (step.has_output(1)) copy_all(step, logarithms, step.output(1));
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
  if (reduction == 2) return copy_all(step, terms, y);
  const Operand sums = step.scratch(ElementType::Float, {2});
  fold_lines(step, terms, {terms.shape, 1}, fold_of("ReduceSum", terms.type), sums);
  compute(step, {}, {y}, {reduction == 0 ? "a / b" : "a", {sums}, {sums, {}, 1}});
}

}  // namespace

void add_along_axis(Implementations& table) {
  for (const auto* name : {"Softmax", "LogSoftmax"}) table.add("", name, {.record = record_softmax, .in_place = true});
  table.add("", "Hardmax", {.record = record_hardmax, .in_place = true});
  for (const auto* name : {"ArgMax", "ArgMin"})
    table.add("", name, {.record = record_arg_extreme, .types = Types::Computable});
  for (const auto* name : {"CumSum", "CumProd"})
    table.add("", name, {.record = record_accumulation, .types = Types::Computable, .host_inputs = {1}});
  table.add("", "TopK", {.record = record_top_k, .types = Types::Computable, .host_inputs = {1}});
  for (const auto* name : {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"})
    table.add("", name, {.record = record_loss, .types = Types::Computable});
}

}  // namespace onnxray::opencl
