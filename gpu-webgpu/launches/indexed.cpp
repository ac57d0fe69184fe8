// Reading and writing where indices say.

#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

KernelCall& at_blocks(KernelCall& call, const gpu::Blocks& blocks, const Walk& walk) {
  return call.code(kernel_file("blocks.wgsl"))
      .reads("indices", blocks.indices, As::Index)
      .fields({{"walk", walk.table()}, {"limits", blocks.limits}, {"width", blocks.limits.size() / 2}})
      .fault(blocks.fault());
}

}  // namespace

void StepRecorder::gather(const Operand& data, const gpu::Blocks& blocks, const Operand& y) {
  const Walk walk(blocks.shape, {blocks.data_strides, blocks.index_strides});
  KernelCall call = kernel("gather.wgsl");
  launch(at_blocks(call, blocks, walk)
             .reads("x", data, As::Bits)
             .writes("y", y, As::Bits)
             .over_spans(walk.count(), blocks.length));
}

void StepRecorder::scatter(const Operand& updates, const gpu::Blocks& blocks, size_t ordered_axis, bool may_race,
                           std::string_view combine, const Operand& y) {
  Sizes shape = blocks.shape;
  const Sizes update_strides = ops::strides_of(shape);
  // Two writers of one narrow element could leave the bits of both.
  const bool in_order = context_.traits().is_cpu || !may_race || !combine.empty() || bit_width(y.type) != 32;
  const int64_t turns = in_order ? std::exchange(shape[ordered_axis], 1) : 1;
  const Walk walk(shape, {blocks.data_strides, blocks.index_strides, update_strides});
  const As as = combine.empty() ? As::Bits : natural_for(y.type, true);
  const int64_t iterations_each = std::ssize(blocks.limits) / 2 + 2;
  KernelCall call = kernel("scatter.wgsl");
  at_blocks(call, blocks, walk)
      .reads("updates", updates, as)
      .writes("y", y, as)
      .code("alias Number = " + spelled(as, y.type) + ";\n")
      .function("combined(a: Number, b: Number) -> Number", combine.empty() ? "b" : combine)
      .fields({{"length", blocks.length},
               {"index_step", blocks.index_strides[ordered_axis]},
               {"update_step", update_strides[ordered_axis]}})
      .over(updates.size() > 0 ? walk.count() * blocks.length : 0);
  launch_in_ranges(call, turns, iterations_each);
}

}  // namespace onnxray::webgpu
