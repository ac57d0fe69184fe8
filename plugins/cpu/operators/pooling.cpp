#include "onnxray/opkit/pooling.h"

#include "cpu/operators/image.h"
#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

void average_images(const Call& call) {
  const Slot& x = call.input(0);
  const int64_t pixels = x.count(1, x.shape.size() - 1);
  const int64_t channels = x.shape.back();
  const auto divisor = static_cast<float>(std::max<int64_t>(pixels, 1));
  const ThreadPool within = x.shape[0] > 1 ? call.pool.alone() : call.pool;
  call.pool.split(x.shape[0], pixels * channels, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      sum_rows(within, x.as() + image * pixels * channels, pixels, channels, divisor,
               call.output().as() + image * channels);
    }
  });
}

StepFunction make_pool(StepBuilder& node) {
  const bool is_global = !node.has_attribute("kernel_shape");
  const Stencil::Kind kind = node.flag("largest") ? Stencil::Kind::Largest : Stencil::Kind::Sum;
  if (is_global && kind == Stencil::Kind::Sum) return average_images;
  return [=, pooling = NodeContext(node), counts_padding = node.flag("count_include_pad")](const Call& call) {
    const Slot& x = call.input(0);
    const ops::Window window = is_global ? ops::global_window(inner_sizes(x))
                                         : ops::pooling_window(pooling, inner_sizes(x), inner_sizes(call.output()));
    Stencil job = {};
    job.kind = kind;
    job.image = x.as();
    job.result = call.output().as();
    slide_stencil(call.pool, {window, x.shape[0], x.shape.back()}, job, nullptr, counts_padding);
  };
}

}  // namespace

void add_pooling(StepMakers& table) { table["onnxray.fused:Pool"] = make_pool; }

}  // namespace onnxray::cpu
