#include "operators/strided.h"

#include <algorithm>

namespace onnxray::opencl {
namespace {

/// About how many elements one task on a CPU takes.
constexpr int64_t span_elements = 4096;
constexpr int64_t transposed_tile = 16;

std::string_view row_type(ElementType type) {
  const int bits = bit_width(type);
  return bits == 8 ? "uchar16" : bits == 16 ? "ushort16" : bits == 32 ? "uint16" : "ulong16";
}

/// The axis that is contiguous in the source, where another one is so in the target.
std::optional<size_t> transposed_axis(const Walk& rest, const Walk::Axis& columns) {
  if (columns.strides[0] == 1 || columns.strides[1] != 1) return {};
  const auto found = std::ranges::find(rest.axes, 1, [](const Walk::Axis& axis) { return axis.strides[0]; });
  if (found == rest.axes.end()) return {};
  return found - rest.axes.begin();
}

bool transposes_in_tiles(const DeviceTraits& device) {
  constexpr int64_t tile_bytes = transposed_tile * (transposed_tile + 1) * 8;
  return device.is_cpu ||
         (device.largest_group >= transposed_tile * transposed_tile && device.local_bytes >= tile_bytes);
}

/// Copies matrices whose `rows` are contiguous in the source, and whose `columns` are so in the target.
void copy_transposed(StepRecorder& step, const View& from, const View& to, const Walk& rest, const Walk::Axis& rows,
                     const Walk::Axis& columns) {
  // A task on a CPU takes a block of tiles; a work-group elsewhere takes one tile.
  const bool is_cpu = step.device().is_cpu;
  const int64_t width = is_cpu ? std::clamp<int64_t>(columns.size, 1, 64) : transposed_tile;
  const int64_t height = is_cpu ? span_elements / width / transposed_tile * transposed_tile : transposed_tile;
  const int64_t blocks = rest.count() * parts_of(rows.size, height) * parts_of(columns.size, width);
  KernelCall call = step.kernel("copy.cl", is_cpu ? "transpose_in_registers" : "transpose_in_local_memory");
  call.bits("T", to.tensor.type)
      .define("ROW", row_type(to.tensor.type))
      .arguments({from.tensor, from.offset, to.tensor, to.offset, rest.table(), rows.size, columns.size,
                  columns.strides[0], rows.strides[1], height, width});
  is_cpu ? call.over_tasks({blocks}) : call.over_groups({blocks * width, height}, {width, height});
}

void launch_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns, int64_t elements) {
  if (!step.device().is_cpu) return call.over_elements({rows * columns});
  const int64_t height = std::max<int64_t>(elements / std::max<int64_t>(columns, 8), 1);
  call.over_tasks({parts_of(columns, elements), parts_of(rows, height)});
}

}  // namespace

void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns) {
  launch_spans(step, call.define("SPAN", span_elements), rows, columns, span_elements);
}

void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns, int64_t iterations_each) {
  const int64_t elements = std::clamp<int64_t>(most_iterations / (iterations_each + 1), 1, span_elements);
  launch_spans(step, call.define("SPAN", "span_elements").arguments({elements}), rows, columns, elements);
}

void StepRecorder::copy(const Sizes& shape, const View& from, const View& to) {
  if (from.tensor.type != to.tensor.type) return compute(shape, to, {"a", from});
  Walk walk(shape, {from.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  const int64_t rows = walk.count();
  over_spans(*this,
             kernel("copy.cl", "copy_rows")
                 .bits("T", to.tensor.type)
                 .arguments({from.tensor, from.offset, to.tensor, to.offset, walk.table(), rows, columns.size,
                             columns.strides[0], columns.strides[1]}),
             rows, columns.size);
}

void StepRecorder::copy_permuted(const Sizes& shape, const View& from, const View& to) {
  if (from.tensor.type != to.tensor.type || !transposes_in_tiles(device())) return copy(shape, from, to);
  Walk walk(shape, {from.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  const std::optional<size_t> axis = transposed_axis(walk, columns);
  const Walk::Axis rows = axis ? walk.take(*axis) : Walk::Axis{0};
  copy_transposed(*this, from, to, walk, rows, columns);
  copy(axis ? Sizes(shape.size()) : shape, from, to);
}

void StepRecorder::compute(const Sizes& shape, const View& to, const gpu::Formula& formula) {
  const View& a = formula.a;
  const View& b = formula.b.tensor ? formula.b : a;
  Walk walk(shape, {a.strides, b.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  over_spans(*this,
             kernel("copy.cl", "compute")
                 .type("A", a.tensor.type)
                 .type("B", b.tensor.type)
                 .type("Y", to.tensor.type)
                 .define("FORMULA", with_operands(formula.text, {}, "(float)"))
                 .arguments({a.tensor, a.offset, b.tensor, b.offset, to.tensor, to.offset, formula.p, walk.table(),
                             walk.count(), columns.size, columns.strides[0], columns.strides[1], columns.strides[2]}),
             walk.count(), columns.size);
}

void StepRecorder::remap(const Operand& x, const Sizes& table, const Operand& y, const Operand& filler) {
  const int64_t rows = ops::count_of(y.shape, 0, y.rank() - 1);
  over_spans(*this, kernel("copy.cl", "remap").bits("T", y.type).arguments({x, filler, y, table, y.rank(), rows}), rows,
             y.shape.back());
}

void StepRecorder::interpolate(const Operand& x, size_t axis, const ops::ResizeTaps& taps, const Operand& y) {
  const ops::AxisSplit to(y.shape, axis);
  const std::vector<float> weights(taps.weights.begin(), taps.weights.end());
  const int64_t columns = to.inner == 1 ? to.length : to.inner;
  over_spans(*this,
             kernel("resize.cl", "interpolate")
                 .type("X", x.type)
                 .type("Y", y.type)
                 .arguments({x, y, taps.indices, upload(Tensor::of({std::ssize(weights)}, weights)), taps.width,
                             to.outer, x.shape[axis], to.length, to.inner}),
             columns == 0 ? 0 : y.size() / columns, columns, taps.width + 1);
}

}  // namespace onnxray::opencl
