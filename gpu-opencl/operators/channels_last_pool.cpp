#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/pooling.h"
#include "operators/images.h"
#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

void record_channels_last_pool(StepRecorder& step) {
  const bool is_maximum = step.flag("largest");
  if (!step.has_attribute("kernel_shape")) {
    const Operand images = step.input(0);
    return pool_globally(step, lines_over(images.shape, 1, images.rank() - 1), is_maximum);
  }
  const Sizes x = planar_sizes(step.input(0).shape, true);
  const Sizes y = planar_sizes(step.output(0).shape, true);
  const ops::Window window = with_two_axes(ops::pooling_window(step, ops::spatial(x), ops::spatial(y)));
  KernelCall call = step.kernel("channels_last.cl", "pool");
  call.type("X", step.input(0).type)
      .type("C", step.output(0).type)
      .define("ACTIVATION", "x")
      .define("IS_MAXIMUM", is_maximum ? 1 : 0)
      .arguments({step.input(0), step.output(0)});
  call.arguments({step.flag("count_include_pad"), window[0].image + window[0].pad_end,
                  window[1].image + window[1].pad_end, is_maximum ? lowest_of(step.output(0).type) : 0});
  over_window(step, call, window, x[0], x[1]);
}

}  // namespace

void add_channels_last_pool(Implementations& table) {
  table.add(fusion::domain, "Pool", {.record = record_channels_last_pool});
}

}  // namespace onnxray::opencl
