#include "common/pooling.h"

#include "cpu/operators/image.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

Step make_pool(StepBuilder& node) {
  const bool is_global = !node.has_attribute("kernel_shape");
  const Stencil::Kind kind = node.flag("largest") ? Stencil::Kind::Largest : Stencil::Kind::Sum;
  return [=, pool = NodeContext(node), counts_padding = node.flag("count_include_pad")](const Call& call) {
    const Slot& x = call.input(0);
    const ops::Window window = is_global ? ops::global_window(inner_sizes(x))
                                         : ops::pooling_window(pool, inner_sizes(x), inner_sizes(call.output()));
    Stencil job = {};
    job.kind = kind;
    job.image = x.as();
    job.result = call.output().as();
    slide_stencil(call.team, {window, x.shape[0], x.shape.back()}, job, nullptr, counts_padding);
  };
}

}  // namespace

void add_pooling(StepTable& table) { table["onnxray.fused:Pool"] = make_pool; }

}  // namespace onnxray::cpu
