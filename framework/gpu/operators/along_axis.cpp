// The Softmax family, ArgMax and ArgMin, and running sums and products.

#include "operators.h"

namespace onnxray::gpu {
namespace {

/// Before opset 13, all axes from `axis` on count as one.
ops::AxisSplit softmax_split(const Recorder& step) {
  const Sizes shape = step.input(0).shape;
  const bool past_the_end = step.attribute<int64_t>("axis") == std::ssize(shape);
  const size_t axis = past_the_end ? shape.size() : step.own_axis(shape.size());
  return lines_over(shape, axis, step.opset() < 13 ? shape.size() : axis + 1);
}

void record_softmax(Recorder& step) {
  const auto kind = step.definition().name == "LogSoftmax" ? SoftmaxKind::Logarithm : SoftmaxKind::Plain;
  step.softmax(step.input(0), softmax_split(step), kind, step.output(0));
}

void record_hardmax(Recorder& step) {
  const ops::AxisSplit lines = softmax_split(step);
  const Operand peaks = step.scratch(ElementType::Int64, {lines.outer, 1, lines.inner});
  step.find_extremes(step.input(0), lines, true, false, peaks);
  step.map({"choose(is_equal($0, $1), 1.0f, 0.0f)"}, {peaks, counting(step, {lines.length, 1})},
           step.output(0).reshaped({lines.outer, lines.length, lines.inner}));
}

void record_arg_extreme(Recorder& step) {
  const Operand x = step.input(0);
  if (x.size() == 0) step.fail("the axis is empty, so it has no extreme element");
  step.find_extremes(x, {x.shape, step.own_axis(x.rank())}, step.definition().name == "ArgMax",
                     step.attribute<int64_t>("select_last_index", 0) != 0, step.output(0));
}

void record_accumulation(Recorder& step) {
  const Operand x = step.input(0);
  step.accumulate(x, {x.shape, step.axis(step.known(1).item<int64_t>(), x.rank())},
                  {step.definition().name == "CumProd", step.flag("reverse"), step.flag("exclusive")}, step.output(0));
}

}  // namespace

void add_along_axis(Implementations& table) {
  for (const auto* name : {"Softmax", "LogSoftmax"}) table.add("", name, {.record = record_softmax, .in_place = true});
  table.add("", "Hardmax", {.record = record_hardmax, .in_place = true});
  for (const auto* name : {"ArgMax", "ArgMin"})
    table.add("", name, {.record = record_arg_extreme, .types = Types::Computable});
  for (const auto* name : {"CumSum", "CumProd"})
    table.add("", name, {.record = record_accumulation, .types = Types::Computable, .host_inputs = {1}});
}

}  // namespace onnxray::gpu
