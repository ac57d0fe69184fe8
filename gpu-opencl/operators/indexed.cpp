// Operators that read or write where indices say: the Gather and Scatter families, Compress and ReverseSequence.

#include <algorithm>
#include <utility>

#include "onnxray/opkit/choice.h"
#include "operators/operators.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

/// Blocks of consecutive elements in some data, one for each index of `shape`. A tuple of indices chooses each.
struct Blocks {
  Operand indices;
  Sizes shape;
  Sizes data_strides;   ///< what the position in `shape` adds to the offset of the block
  Sizes index_strides;  ///< where its tuple is
  Sizes limits;         ///< for each entry of a tuple, the size and the stride of its axis
  int64_t length;
};

Fault index_fault(const Blocks& blocks) {
  if (blocks.limits.size() != 2) return {"an index is out of range for its axis"};
  return {"an index is out of range for an axis of size " + std::to_string(blocks.limits[0])};
}

Blocks slices_at(const Operand& data, size_t axis, const Operand& indices) {
  const ops::AxisSplit split(data.shape, axis);
  return {indices, {split.outer, indices.size()}, {split.length * split.inner, 0},
          {0, 1},  {split.length, split.inner},   split.inner};
}

Blocks single_elements(const StepRecorder& step) {
  const Sizes shape = step.input(0).shape;
  const Operand indices = step.input(1);
  const size_t axis = axis_in(step, shape.size());
  Sizes strides = ops::strides_of(shape);
  const int64_t stride = std::exchange(strides[axis], 0);
  return {indices, indices.shape, strides, ops::strides_of(indices.shape), {shape[axis], stride}, 1};
}

Blocks blocks_by_tuples(const StepRecorder& step, size_t batch_axes) {
  const Sizes shape = step.input(0).shape;
  const Operand indices = step.input(1);
  if (!std::equal(shape.begin(), shape.begin() + batch_axes, indices.shape.begin()))
    step.fail("the data and the indices differ on their batch axes");
  const Sizes strides = ops::strides_of(shape);
  const int64_t width = indices.shape.back();
  Sizes limits;
  for (size_t axis = batch_axes; axis < batch_axes + width; ++axis)
    limits.insert(limits.end(), {shape[axis], strides[axis]});
  const int64_t tuples = ops::count_of(indices.shape, batch_axes, indices.rank() - 1);
  return {indices,
          {ops::count_of(shape, 0, batch_axes), tuples},
          {ops::count_of(shape, batch_axes, shape.size()), 0},
          {tuples * width, width},
          limits,
          ops::count_of(shape, batch_axes + width, shape.size())};
}

void gather_blocks(StepRecorder& step, const Blocks& blocks) {
  const Walk walk(blocks.shape, {blocks.data_strides, blocks.index_strides});
  const Operand y = step.output(0);
  over_spans(step,
             step.kernel("indexed.cl", "gather")
                 .bits("T", y.type)
                 .type("I", blocks.indices.type)
                 .arguments({step.input(0), blocks.indices, y, walk.table(), blocks.limits, blocks.limits.size() / 2,
                             walk.count(), blocks.length, index_fault(blocks)}),
             walk.count(), blocks.length);
}

size_t reduction_number(const NodeContext& node) {
  return ops::choice_of(node, "reduction", {"none", "add", "mul", "max", "min"});
}

/// Blocks that differ only on `ordered_axis` may be the same, so one work item writes them in order.
void scatter_blocks(StepRecorder& step, Blocks blocks, std::optional<size_t> ordered_axis) {
  const Operand y = step.output(0);
  copy_all(step, step.input(0), y);
  const Sizes update_strides = ops::strides_of(blocks.shape);
  const size_t axis = ordered_axis.value_or(0);
  const int64_t turns = ordered_axis ? std::exchange(blocks.shape[axis], 1) : 1;
  const Walk walk(blocks.shape, {blocks.data_strides, blocks.index_strides, update_strides});

  constexpr std::array on_numbers = {"", "a + b", "a * b", "a < b ? b : a", "b < a ? b : a"};
  constexpr std::array on_truths = {"", "a | b", "a & b", "a | b", "a & b"};
  KernelCall call = step.kernel("indexed.cl", "scatter");
  if (const size_t reduction = reduction_number(step); reduction > 0) {
    call.type("T", y.type).define("COMBINED", (y.type == ElementType::Bool ? on_truths : on_numbers)[reduction]);
  } else {
    call.bits("T", y.type);
  }
  call.type("I", blocks.indices.type)
      .only_if(step.input(2).size() > 0)
      .arguments({step.input(2), blocks.indices, y, walk.table(), blocks.limits, blocks.limits.size() / 2, walk.count(),
                  blocks.length, blocks.index_strides[axis], update_strides[axis], index_fault(blocks)});
  // A work item has room for some elements of a block, whatever the number of turns.
  const int64_t each_turn = std::ssize(blocks.limits) / 2 + 4;
  const int64_t least_span = std::clamp<int64_t>(blocks.length, 1, 64);
  for (KernelCall& range : call.in_ranges(turns, each_turn + least_span)) {
    const int64_t taken = std::min(turns, most_iterations / (each_turn + least_span));
    over_spans(step, range, walk.count(), blocks.length, taken * (1 + each_turn / least_span));
  }
}

void record_gather(StepRecorder& step) {
  const Operand data = step.input(0);
  const size_t axis = axis_in(step, data.rank());
  const Blocks blocks = slices_at(data, axis, step.input(1));
  if (axis + 1 < data.rank()) return gather_blocks(step, blocks);
  over_spans(step,
             step.kernel("indexed.cl", "gather_columns")
                 .bits("T", data.type)
                 .type("I", blocks.indices.type)
                 .arguments({data, blocks.indices, step.output(0), blocks.shape[0], blocks.limits[0], blocks.shape[1],
                             index_fault(blocks)}),
             blocks.shape[0], blocks.shape[1]);
}

void record_compress(StepRecorder& step) {
  Operand data = step.input(0);
  if (!step.has_attribute("axis")) data.shape = {data.size()};
  const size_t axis = step.axis(step.attribute<int64_t>("axis", 0), data.rank());
  const Sizes condition = step.known(1).to_vector<int64_t>();
  Sizes chosen;
  for (int64_t index = 0; index < std::min(std::ssize(condition), data.shape[axis]); ++index) {
    if (condition[index] != 0) chosen.push_back(index);
  }
  gather_blocks(step, slices_at(data, axis, step.upload(Tensor::of({std::ssize(chosen)}, chosen))));
}

void record_scatter_elements(StepRecorder& step) {
  scatter_blocks(step, single_elements(step), axis_in(step, step.input(0).rank()));
}

void record_scatter_nd(StepRecorder& step) {
  // Without a reduction the tuples must differ, so a device with many work items may take them in any order.
  const bool in_order = step.device().is_cpu || reduction_number(step) > 0;
  scatter_blocks(step, blocks_by_tuples(step, 0), in_order ? std::optional<size_t>(1) : std::nullopt);
}

Refusal refuse_reduction_of_others(const Query& node) {
  const ElementType type = node.input_type(0).element_type;
  if (node.attribute<std::string>("reduction", "") == "mean") return "its reduction is mean, which is not supported";
  if (reduction_number(node) == 0 || is_among(type, Types::Computable)) return {};
  return "it has a reduction, and the device does not compute in " + std::string(name_of(type));
}

void record_tensor_scatter(StepRecorder& step) {
  const Operand y = step.output(0);
  const Operand update = step.input(1);
  copy_all(step, step.input(0), y);
  const size_t axis = axis_in(step, y.rank());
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

void add_indexed(Implementations& table) {
  const auto add = [&](std::string_view name, void (*record)(StepRecorder&), Positions host_inputs = {}) {
    table.add("", name, {.record = record, .types = Types::Movable, .host_inputs = host_inputs});
  };
  add("Gather", record_gather);
  add("GatherElements", [](StepRecorder& step) { gather_blocks(step, single_elements(step)); });
  add("GatherND", [](StepRecorder& step) {
    gather_blocks(step, blocks_by_tuples(step, step.attribute<int64_t>("batch_dims", 0)));
  });
  add("Compress", record_compress, {1});
  add("TensorScatter", record_tensor_scatter);
  add("ReverseSequence", record_reverse_sequence);
  for (const std::string_view name : {"Scatter", "ScatterElements", "ScatterND"}) {
    table.add("", name,
              {.record = name == "ScatterND" ? record_scatter_nd : record_scatter_elements,
               .types = Types::Movable,
               .refuses = refuse_reduction_of_others,
               .conditions = "no mean, and no reduction of doubles or 8-bit floats"});
  }
}

}  // namespace onnxray::opencl
