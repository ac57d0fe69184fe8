#include "common/pooling.h"
#include "fusion/fusion.h"
#include "operators/images.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

void plan_channels_last_pool(Step& step) {
  const Sizes x = planar_sizes(step.input(0).shape, true);
  const Sizes y = planar_sizes(step.output(0).shape, true);
  const ops::Window window =
      with_two_axes(step.has_attribute("kernel_shape") ? ops::pooling_window(step, ops::spatial(x), ops::spatial(y))
                                                       : ops::global_window(ops::spatial(x)));
  KernelCall call = step.kernel("channels_last.cl", "pool");
  call.type("X", step.input(0).type)
      .type("C", step.output(0).type)
      .define("ACTIVATION", "x")
      .define("IS_MAXIMUM", step.flag("largest") ? 1 : 0)
      .arguments({step.input(0), step.output(0)});
  const Sizes items = add_window(step, call, window, x[0], x[1]);
  call.arguments(
          {step.flag("count_include_pad"), window[0].image + window[0].pad_end, window[1].image + window[1].pad_end})
      .over_tasks(items);
}

}  // namespace

void add_channels_last_pool(Implementations& table) {
  table.add(fusion::domain, "Pool", {.plan = plan_channels_last_pool});
}

}  // namespace onnxray::opencl
