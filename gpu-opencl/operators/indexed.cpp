// Reading and writing where indices say.

#include <algorithm>
#include <utility>

#include "operators/operators.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

void record_tensor_scatter(StepRecorder& step) {
  const Operand y = step.output(0);
  const Operand update = step.input(1);
  step.copy_all(step.input(0), y);
  const size_t axis = step.own_axis(y.rank());
  const ops::AxisSplit cache(y.shape, axis);
  const int64_t rows = cache.outer * update.shape[axis];
  over_spans(step,
             step.kernel("indexed.cl", "write_into_cache")
                 .bits("T", y.type)
                 .type("I", type_or(step.input(2), ElementType::Int64))
                 .arguments({update, step.input(2), y, rows, cache.inner, update.shape[axis], cache.length,
                             cache.outer / y.shape[0], step.attribute<std::string>("mode") == "circular",
                             Fault{"the update does not fit the cache from its write index on"}}),
             rows, cache.inner);
}

void record_reverse_sequence(StepRecorder& step) {
  const Operand x = step.input(0);
  const auto time_axis = step.attribute<int64_t>("time_axis");
  const int64_t rows = x.shape[0] * x.shape[1];
  over_spans(step,
             step.kernel("indexed.cl", "reverse_sequence")
                 .bits("T", x.type)
                 .type("I", step.input(1).type)
                 .arguments({x, step.input(1), step.output(0), x.shape[0], x.shape[1], x.size() / rows, time_axis,
                             Fault{"a length is not from 0 to " + std::to_string(x.shape[time_axis])}}),
             rows, x.size() / rows);
}

}  // namespace

void StepRecorder::gather(const Operand& data, const gpu::Blocks& blocks, const Operand& y) {
  const bool takes_columns = blocks.length == 1 && blocks.limits.size() == 2 && blocks.limits[1] == 1 &&
                             blocks.index_strides == Sizes{0, 1} && blocks.data_strides == Sizes{blocks.limits[0], 0};
  const auto call = [&](std::string_view entry, bool applies) {
    return kernel("indexed.cl", entry)
        .bits("T", y.type)
        .type("I", blocks.indices.type)
        .only_if(applies)
        .arguments({data, blocks.indices, y});
  };
  if (blocks.shape.size() == 2) {
    over_spans(
        *this,
        call("gather_columns", takes_columns)
            .arguments({blocks.shape[0], takes_columns ? blocks.limits[0] : 0, blocks.shape[1], Fault{blocks.fault()}}),
        blocks.shape[0], blocks.shape[1]);
  }
  const Walk walk(blocks.shape, {blocks.data_strides, blocks.index_strides});
  over_spans(*this,
             call("gather", !takes_columns)
                 .arguments({walk.table(), blocks.limits, blocks.limits.size() / 2, walk.count(), blocks.length,
                             Fault{blocks.fault()}}),
             walk.count(), blocks.length);
}

// One work item writes the blocks that may be the same.
void StepRecorder::scatter(const Operand& updates, const gpu::Blocks& blocks, size_t ordered_axis, bool may_race,
                           std::string_view combine, const Operand& y) {
  Sizes shape = blocks.shape;
  const Sizes update_strides = ops::strides_of(shape);
  const bool in_order = device().is_cpu || !may_race || !combine.empty();
  const int64_t turns = in_order ? std::exchange(shape[ordered_axis], 1) : 1;
  const Walk walk(shape, {blocks.data_strides, blocks.index_strides, update_strides});
  KernelCall call = kernel("indexed.cl", "scatter");
  combine.empty() ? call.bits("T", y.type) : call.type("T", y.type).define("COMBINED", combine);
  call.type("I", blocks.indices.type)
      .only_if(updates.size() > 0)
      .arguments({updates, blocks.indices, y, walk.table(), blocks.limits, blocks.limits.size() / 2, walk.count(),
                  blocks.length, blocks.index_strides[ordered_axis], update_strides[ordered_axis],
                  Fault{blocks.fault()}});
  // A work item has room for some elements of a block, whatever the number of turns.
  const int64_t each_turn = std::ssize(blocks.limits) / 2 + 4;
  const int64_t least_span = std::clamp<int64_t>(blocks.length, 1, 64);
  for (KernelCall& range : call.in_ranges(turns, each_turn + least_span)) {
    const int64_t taken = std::min(turns, most_iterations / (each_turn + least_span));
    over_spans(*this, range, walk.count(), blocks.length, taken * (1 + each_turn / least_span));
  }
}

void add_indexed(Implementations& table) {
  table.add("", "TensorScatter", {.record = with_own_kernels(record_tensor_scatter), .types = Types::Movable});
  table.add("", "ReverseSequence", {.record = with_own_kernels(record_reverse_sequence), .types = Types::Movable});
}

}  // namespace onnxray::opencl
