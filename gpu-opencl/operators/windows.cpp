// Combining a window of elements in a plane into each element of a result.

#include <algorithm>

#include "operators/images.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

using Kind = gpu::Pooling::Kind;

/// Launches a kernel of windows.cl.
void over_windows(StepRecorder& step, KernelCall call, const gpu::Pooling& pooling, const std::vector<Argument>& more) {
  const std::vector<gpu::Reach>& axes = pooling.axes;
  call.type("X", pooling.x.type).type("Y", type_or(pooling.y, pooling.x.type));
  call.arguments({pooling.x, pooling.y, pooling.planes, pooling.x.size() / pooling.planes});
  int64_t iterations = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) iterations = axis->most_taps() * (iterations + 1) + 1;
  for (const gpu::Reach& axis : axes) call.arguments({axis.entries, axis.places(), axis.step});
  over_spans(step, call.arguments(more), pooling.planes * axes[0].places() * axes[1].places(), axes[2].places(),
             iterations);
}

/// Plans a maximum or mean with vectors along the rows, if those suit the device and the sizes.
bool pools_rows_first(StepRecorder& step, const gpu::Pooling& pooling) {
  constexpr int64_t widest = 2048;
  const Operand& x = pooling.x;
  const int64_t width = x.shape.back();
  if (!step.device().is_cpu || !is_floating(x.type) || pooling.indices || pooling.kind == Kind::Sum ||
      pooling.kind == Kind::Norm)
    return false;
  // It reads whole rows, so the windows must not lie far apart.
  const bool suits = width >= 16 && width <= std::min(widest, 16 * pooling.y.shape.back());
  over_windows(step,
               step.kernel("windows.cl", "pool_rows_first")
                   .define("IS_MAXIMUM", pooling.kind == Kind::Largest ? 1 : 0)
                   .define("WIDEST", widest)
                   .only_if(suits),
               pooling, {width, pooling.kind == Kind::PaddedMean, lowest_of(x.type)});
  return suits;
}

}  // namespace

void StepRecorder::pool(const gpu::Pooling& pooling) {
  if (!pooling.window.empty()) return pool_channels_last(*this, pooling);
  const bool is_done = pools_rows_first(*this, pooling);
  const auto sum = [&](std::string_view term, std::string_view finish, float p) {
    over_windows(*this,
                 kernel("windows.cl", "sum_windows").define("TERM", term).define("FINISH", finish).only_if(!is_done),
                 pooling, {p, pooling.bias, pooling.bias.size()});
  };
  switch (pooling.kind) {
    case Kind::Sum: return sum("x", "total", 0);
    case Kind::Mean:
    case Kind::PaddedMean:
      return sum("x", "count == 0 ? 0 : total / (p != 0 ? padded : count)", pooling.kind == Kind::PaddedMean ? 1 : 0);
    case Kind::Norm:
      return pooling.power == 2 ? sum("x * x", "sqrt(total)", 2)
                                : sum("pow(fabs(x), p)", "pow(total, 1 / p)", pooling.power);
    case Kind::Largest: break;
  }
  Sizes image = ops::spatial(pooling.x.shape);
  image.insert(image.begin(), pooling.axes.size() - image.size(), 1);
  over_windows(*this, kernel("windows.cl", "max_pool").only_if(!is_done), pooling,
               {pooling.indices, pooling.reverses_indices, image, lowest_of(pooling.x.type)});
}

}  // namespace onnxray::opencl
