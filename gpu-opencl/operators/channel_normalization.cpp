// The normalizations of batches, instances, groups and other axes.

#include <algorithm>

#include "onnxray/opkit/normalization.h"
#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

struct DeviceMoments {
  Operand mean;
  Operand variance;
};

/// Of each block of the axes from `axis` on.
DeviceMoments moments_of(StepRecorder& step, const Operand& x, size_t axis) {
  const ops::AxisSplit lines = lines_over(x.shape, axis, x.rank());
  DeviceMoments moments{step.scratch(ElementType::Float, {lines.outer}),
                        step.scratch(ElementType::Float, {lines.outer})};
  over_lines(step,
             step.kernel("normalization.cl", "find_moments")
                 .type("X", x.type)
                 .type("Y", ElementType::Float)
                 .arguments({x, moments.mean, moments.variance}),
             lines, 2);
  return moments;
}

/// Inputs 1 and 2 are the scales and shifts. `planes` has the strides of the moments, and then of those.
void normalize_channels(StepRecorder& step, const Operand& x, const DeviceMoments& moments, const Walk& planes,
                        const Operand& y) {
  if (x.size() == 0) return;
  if (step.input(1).type != step.input(2).type || moments.mean.type != moments.variance.type)
    step.fail("the scale and the bias must be of one type, and so must the mean and the variance");
  over_lines(step,
             step.kernel("normalization.cl", "normalize_channels")
                 .type("X", x.type)
                 .type("M", moments.mean.type)
                 .type("P", step.input(1).type)
                 .type("Y", y.type)
                 .arguments({x, moments.mean, moments.variance, step.input(1), step.input(2), planes.table(),
                             step.attribute<float>("epsilon"), y}),
             {{planes.count(), x.size() / planes.count()}, 1}, 0);
}

void record_batch_normalization(StepRecorder& step) {
  const int64_t batch = step.input(0).shape[0];
  const int64_t features = step.input(1).size();
  const Operand x = step.input(0).reshaped({batch, features, batch == 0 ? 0 : step.input(0).size() / batch / features});
  const DeviceMoments running{step.input(3), step.input(4)};
  const DeviceMoments used =
      ops::uses_batch_moments(step) ? moments_of(step, permuted(step, x, {1, 0, 2}), 1) : running;
  const auto store_moment = [&](size_t output, const Operand& old, const Operand& current) {
    if (step.has_output(output + 2)) copy_all(step, current, step.output(output + 2));
    if (!step.has_output(output)) return;
    compute(step, {features}, {step.output(output), {1}},
            {"a * p + b * (1 - p)", {old, {1}}, {current, {1}}, step.attribute<float>("momentum")});
  };
  store_moment(1, running.mean, used.mean);
  store_moment(2, running.variance, used.variance);
  normalize_channels(step, x, used, Walk({batch, features}, {{0, 1}, {0, 1}}), step.output(0));
}

/// There is a scale and a shift for each channel, or for each group.
void normalize_groups(StepRecorder& step, const Operand& x, int64_t groups, const Operand& y) {
  const int64_t batch = x.shape[0];
  const int64_t members = step.input(1).size() / groups;
  const DeviceMoments moments = moments_of(step, x.reshaped({batch * groups, x.size() / batch / groups}), 1);
  normalize_channels(step, x, moments, Walk({batch, groups, members}, {{groups, 1, 0}, {0, members, 1}}), y);
}

void record_group_normalization(StepRecorder& step) {
  const Operand x = step.input(0);
  normalize_groups(step, x, step.attribute<int64_t>("num_groups", x.shape[1]), step.output(0));
}

void record_fused_group_norm(StepRecorder& step) {
  const bool channels_last = step.flag("channels_last");
  const auto planar = [&](Sizes numbers) {
    if (channels_last) std::rotate(numbers.begin() + 1, numbers.end() - 1, numbers.end());
    return numbers;
  };
  const auto image = [&](const Operand& tensor) { return View{tensor, planar(View::stretched(tensor, 4).strides)}; };
  const Sizes shape = planar(step.input(0).shape);
  const View sum = View::of(step.scratch(ElementType::Float, shape));
  copy_permuted(step, shape, image(step.input(0)), sum);
  if (const Operand skip = step.input(3)) {
    const View term =
        skip.rank() == 2 ? View::stretched(skip.reshaped({skip.shape[0], skip.shape[1], 1, 1}), 4) : image(skip);
    compute(step, shape, sum, {"a + b", sum, term});
  }
  if (step.has_input(4)) compute(step, shape, sum, {"a + b", sum, {step.input(4), {0, 1, 0, 0}}});
  if (step.has_output(1)) copy_permuted(step, shape, sum, image(step.output(1)));
  normalize_groups(step, sum.tensor, step.attribute<int64_t>("groups"), sum.tensor);
  if (step.flag("activation")) return compute(step, shape, image(step.output(0)), {"a / (1 + exp(-a))", sum});
  copy_permuted(step, shape, sum, image(step.output(0)));
}

void record_mean_variance_normalization(StepRecorder& step) {
  const Operand x = step.input(0);
  const auto& axes = step.attribute<Sizes>("axes");
  std::vector<bool> averaged(x.rank(), axes.empty());
  Sizes kept = axes.empty() ? Sizes(x.rank(), 1) : x.shape;
  for (const size_t axis : step.axes(axes, x.rank())) {
    averaged[axis] = true;
    kept[axis] = 1;
  }
  const DeviceMoments moments =
      moments_of(step, permuted(step, x, chosen_last(averaged)), std::ranges::count(averaged, false));
  const Sizes spread = ops::broadcast_strides(kept, x.rank());
  const View centered = View::of(step.scratch(ElementType::Float, x.shape));
  compute(step, x.shape, centered, {"a - b", View::of(x), {moments.mean, spread}});
  compute(step, x.shape, View::of(step.output(0)),
          {"a / (sqrt(b) + p)", centered, {moments.variance, spread}, step.attribute<float>("epsilon", 1e-9F)});
}

void record_lp_normalization(StepRecorder& step) {
  const Operand x = step.input(0);
  over_lines(step,
             step.kernel("normalization.cl", "normalize_lengths")
                 .type("X", x.type)
                 .type("Y", x.type)
                 .arguments({x, step.attribute<int64_t>("p") == 2, step.output(0)}),
             {x.shape, axis_in(step, x.rank())}, 1);
}

void record_lrn(StepRecorder& step) {
  const Operand x = step.input(0);
  const auto size = step.attribute<int64_t>("size");
  over_lines(step,
             step.kernel("normalization.cl", "normalize_responses")
                 .type("X", x.type)
                 .type("Y", x.type)
                 .arguments({x, size, step.attribute<float>("alpha") / static_cast<float>(size),
                             step.attribute<float>("beta"), step.attribute<float>("bias"), step.output(0)}),
             {x.shape, 1}, 0, true);
}

}  // namespace

void add_channel_normalizations(Implementations& table) {
  table.add("", "BatchNormalization", {.record = record_batch_normalization, .in_place = true});
  for (const auto* name : {"InstanceNormalization", "GroupNormalization"})
    table.add("", name, {.record = record_group_normalization, .in_place = true});
  for (const auto* name : {"GroupNorm", "SkipGroupNorm"})
    table.add("com.microsoft", name, {.record = record_fused_group_norm});
  table.add("", "MeanVarianceNormalization", {.record = record_mean_variance_normalization, .in_place = true});
  table.add("", "LpNormalization", {.record = record_lp_normalization, .in_place = true});
  table.add("", "LRN", {.record = record_lrn});
}

}  // namespace onnxray::opencl
