// The normalizations of batches, instances, groups and other axes.

#include <algorithm>

#include "onnxray/gpu/formulas.h"
#include "onnxray/opkit/normalization.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

/// Of each block of the axes from `axis` on.
Moments moments_of(Recorder& step, const Operand& x, size_t axis) {
  return step.moments(x, lines_over(x.shape, axis, x.rank()));
}

/// `x` is [batch, groups, members, rest], and there are moments for each group of one image or of each. Inputs 1 and 2
/// are the scales and shifts, for each member or each group.
void normalize_channels(Recorder& step, const Operand& x, const Moments& moments, const Operand& y) {
  if (x.size() == 0) return;
  const int64_t groups = x.shape[1];
  const Sizes of_groups = {moments.mean.size() / groups, groups, 1, 1};
  const Sizes of_members = {groups, step.input(1).size() / groups, 1};
  const Operand factors = step.scratch(ElementType::Float, {of_groups[0], groups, of_members[1], 1});
  step.map({"$0 / sqrt($1 + " + float_literal(step.attribute<float>("epsilon")) + ")"},
           {step.input(1).reshaped(of_members), moments.variance.reshaped(of_groups)}, factors);
  step.map({"($0 - $1) * $2 + $3"}, {x, moments.mean.reshaped(of_groups), factors, step.input(2).reshaped(of_members)},
           y.reshaped(x.shape));
}

void record_batch_normalization(Recorder& step) {
  const int64_t batch = step.input(0).shape[0];
  const int64_t features = step.input(1).size();
  const Operand x = step.input(0).reshaped({batch, features, batch == 0 ? 0 : step.input(0).size() / batch / features});
  const Moments running{step.input(3), step.input(4)};
  const Moments used = ops::uses_batch_moments(step) ? moments_of(step, step.permuted(x, {1, 0, 2}), 1) : running;
  const auto store_moment = [&](size_t output, const Operand& old, const Operand& current) {
    if (step.has_output(output + 2)) step.copy_all(current, step.output(output + 2));
    if (!step.has_output(output)) return;
    step.compute({features}, {step.output(output), {1}},
                 {"a * p + b * (1.0f - p)", {old, {1}}, {current, {1}}, step.attribute<float>("momentum")});
  };
  store_moment(1, running.mean, used.mean);
  store_moment(2, running.variance, used.variance);
  normalize_channels(step, x.reshaped({batch, features, 1, x.shape[2]}), used, step.output(0));
}

/// There is a scale and a shift for each channel, or for each group.
void normalize_groups(Recorder& step, const Operand& x, int64_t groups, const Operand& y) {
  const int64_t batch = x.shape[0];
  const int64_t members = step.input(1).size() / groups;
  const Moments moments = moments_of(step, x.reshaped({batch * groups, x.size() / batch / groups}), 1);
  normalize_channels(step, x.reshaped({batch, groups, members, x.size() / batch / groups / members}), moments, y);
}

void record_group_normalization(Recorder& step) {
  const Operand x = step.input(0);
  normalize_groups(step, x, step.attribute<int64_t>("num_groups", x.shape[1]), step.output(0));
}

void record_fused_group_norm(Recorder& step) {
  const bool channels_last = step.flag("channels_last");
  const auto planar = [&](Sizes numbers) {
    if (channels_last) std::rotate(numbers.begin() + 1, numbers.end() - 1, numbers.end());
    return numbers;
  };
  const auto image = [&](const Operand& tensor) { return View{tensor, planar(View::stretched(tensor, 4).strides)}; };
  const Sizes shape = planar(step.input(0).shape);
  const View sum = View::of(step.scratch(ElementType::Float, shape));
  step.copy_permuted(shape, image(step.input(0)), sum);
  if (const Operand skip = step.input(3)) {
    const View term =
        skip.rank() == 2 ? View::stretched(skip.reshaped({skip.shape[0], skip.shape[1], 1, 1}), 4) : image(skip);
    step.compute(shape, sum, {"a + b", sum, term});
  }
  if (step.has_input(4)) step.compute(shape, sum, {"a + b", sum, {step.input(4), {0, 1, 0, 0}}});
  if (step.has_output(1)) step.copy_permuted(shape, sum, image(step.output(1)));
  normalize_groups(step, sum.tensor, step.attribute<int64_t>("groups"), sum.tensor);
  if (step.flag("activation")) return step.compute(shape, image(step.output(0)), {"a / (1.0f + exp(-a))", sum});
  step.copy_permuted(shape, sum, image(step.output(0)));
}

void record_mean_variance_normalization(Recorder& step) {
  const Operand x = step.input(0);
  const auto& axes = step.attribute<Sizes>("axes");
  std::vector<bool> averaged(x.rank(), axes.empty());
  Sizes kept = axes.empty() ? Sizes(x.rank(), 1) : x.shape;
  for (const size_t axis : step.axes(axes, x.rank())) {
    averaged[axis] = true;
    kept[axis] = 1;
  }
  const Moments moments =
      moments_of(step, step.permuted(x, chosen_last(averaged)), std::ranges::count(averaged, false));
  const Sizes spread = ops::broadcast_strides(kept, x.rank());
  const View centered = View::of(step.scratch(ElementType::Float, x.shape));
  step.compute(x.shape, centered, {"a - b", View::of(x), {moments.mean, spread}});
  step.compute(x.shape, View::of(step.output(0)),
               {"a / (sqrt(b) + p)", centered, {moments.variance, spread}, step.attribute<float>("epsilon", 1e-9F)});
}

void record_lp_normalization(Recorder& step) {
  const Operand x = step.input(0);
  const ops::AxisSplit lines(x.shape, step.own_axis(x.rank()));
  const Sizes shape = {lines.outer, lines.length, lines.inner};
  const Operand norms = step.scratch(ElementType::Float, {lines.outer, 1, lines.inner});
  step.fold(x, lines, fold_of(step.attribute<int64_t>("p") == 2 ? "ReduceL2" : "ReduceL1", x.type), norms);
  step.map({"choose($1 == 0.0f, $0, $0 / $1)"}, {x.reshaped(shape), norms}, step.output(0).reshaped(shape));
}

}  // namespace

void add_channel_normalizations(Implementations& table) {
  table.add("", "BatchNormalization", {.record = record_batch_normalization, .in_place = true});
  for (const auto* name : {"InstanceNormalization", "GroupNormalization"})
    table.add("", name, {.record = record_group_normalization, .in_place = true});
  for (const auto* name : {"GroupNorm", "SkipGroupNorm"})
    table.add(microsoft, name, {.record = record_fused_group_norm});
  table.add("", "MeanVarianceNormalization", {.record = record_mean_variance_normalization, .in_place = true});
  table.add("", "LpNormalization", {.record = record_lp_normalization, .in_place = true});
}

}  // namespace onnxray::gpu
