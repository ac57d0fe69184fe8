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

Walk::Walk(const Sizes& shape, const std::vector<Sizes>& strides) {
  for (size_t at = 0; at < shape.size(); ++at) {
    if (shape[at] == 1) continue;
    Axis axis{shape[at]};
    bool continues = !axes.empty();
    for (size_t tensor = 0; tensor < strides.size(); ++tensor) {
      axis.strides.at(tensor) = strides[tensor].empty() ? 0 : strides[tensor][at];
      continues = continues && axes.back().strides[tensor] == axis.strides[tensor] * axis.size;
    }
    if (continues) axis.size *= take_last().size;
    axes.push_back(axis);
  }
}

Walk::Axis Walk::take(size_t axis) {
  if (axis >= axes.size()) return {};
  const Axis taken = axes[axis];
  axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(axis));
  return taken;
}

int64_t Walk::count() const {
  Sizes sizes;
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return element_count(sizes);
}

Sizes Walk::table() const {
  Sizes numbers = {std::ssize(axes)};
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    numbers.push_back(axis->size);
    numbers.insert(numbers.end(), axis->strides.begin(), axis->strides.end());
  }
  return numbers;
}

void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns) {
  launch_spans(step, call.define("SPAN", span_elements), rows, columns, span_elements);
}

void over_spans(const StepRecorder& step, KernelCall& call, int64_t rows, int64_t columns, int64_t iterations_each) {
  const int64_t elements = std::clamp<int64_t>(most_iterations / (iterations_each + 1), 1, span_elements);
  launch_spans(step, call.define("SPAN", "span_elements").arguments({elements}), rows, columns, elements);
}

void copy_view(StepRecorder& step, const Sizes& shape, const View& from, const View& to) {
  if (from.tensor.type != to.tensor.type) return compute(step, shape, to, {"a", from});
  Walk walk(shape, {from.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  const int64_t rows = walk.count();
  over_spans(step,
             step.kernel("copy.cl", "copy_rows")
                 .bits("T", to.tensor.type)
                 .arguments({from.tensor, from.offset, to.tensor, to.offset, walk.table(), rows, columns.size,
                             columns.strides[0], columns.strides[1]}),
             rows, columns.size);
}

void copy_permuted(StepRecorder& step, const Sizes& shape, const View& from, const View& to) {
  if (from.tensor.type != to.tensor.type || !transposes_in_tiles(step.device()))
    return copy_view(step, shape, from, to);
  Walk walk(shape, {from.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  const std::optional<size_t> axis = transposed_axis(walk, columns);
  const Walk::Axis rows = axis ? walk.take(*axis) : Walk::Axis{0};
  copy_transposed(step, from, to, walk, rows, columns);
  copy_view(step, axis ? Sizes(shape.size()) : shape, from, to);
}

void copy_all(StepRecorder& step, const Operand& from, const Operand& to) {
  copy_view(step, {to.size()}, {from, {1}}, {to, {1}});
}

void permute(StepRecorder& step, const Operand& from, const std::vector<size_t>& order, const Operand& to) {
  const Sizes own = ops::strides_of(from.shape);
  Sizes shape;
  View source{from};
  for (const size_t axis : order) {
    shape.push_back(from.shape[axis]);
    source.strides.push_back(own[axis]);
  }
  const bool keeps_last = order.empty() || order.back() + 1 == order.size();
  (keeps_last ? copy_view : copy_permuted)(step, shape, source, View::of(to.reshaped(shape)));
}

Operand permuted(StepRecorder& step, const Operand& from, const std::vector<size_t>& order) {
  if (std::ranges::is_sorted(order)) return from;
  Sizes shape;
  std::vector<size_t> long_axes;
  for (const size_t axis : order) {
    shape.push_back(from.shape[axis]);
    if (shape.back() != 1) long_axes.push_back(axis);
  }
  const bool moves = !std::ranges::is_sorted(long_axes);
  Operand result = moves ? step.scratch(from.type, shape) : from.reshaped(shape);
  permute(step, moves ? from : from.reshaped(Sizes(from.rank())), order, result);
  return result;
}

Operand scalar_of(StepRecorder& step, ElementType type, double value) {
  Tensor scalar(type, {});
  if (value != 0) scalar.assign(std::vector{value});
  return step.upload(scalar);
}

void fill_with(StepRecorder& step, const Operand& to, const Operand& value) {
  copy_view(step, {to.size()}, {value, {0}}, {to, {1}});
}

void compute(StepRecorder& step, const Sizes& shape, const View& to, const Formula& formula) {
  const View& a = formula.a;
  const View& b = formula.b.tensor ? formula.b : a;
  Walk walk(shape, {a.strides, b.strides, to.strides});
  const Walk::Axis columns = walk.take_last();
  over_spans(step,
             step.kernel("copy.cl", "compute")
                 .type("A", a.tensor.type)
                 .type("B", b.tensor.type)
                 .type("Y", to.tensor.type)
                 .define("FORMULA", formula.text)
                 .arguments({a.tensor, a.offset, b.tensor, b.offset, to.tensor, to.offset, formula.p, walk.table(),
                             walk.count(), columns.size, columns.strides[0], columns.strides[1], columns.strides[2]}),
             walk.count(), columns.size);
}

void remap(StepRecorder& step, const Operand& x, const std::vector<Sizes>& sources, const Operand& y,
           const Operand& filler) {
  if (y.rank() == 0) return copy_all(step, x, y);
  const Sizes strides = ops::strides_of(x.shape);
  Sizes table;
  for (size_t axis = sources.size(); axis-- > 0;) {
    table.push_back(y.shape[axis]);
    for (const int64_t source : sources[axis]) table.push_back(source < 0 ? -1 : source * strides[axis]);
  }
  const int64_t rows = ops::count_of(y.shape, 0, y.rank() - 1);
  over_spans(step, step.kernel("copy.cl", "remap").bits("T", y.type).arguments({x, filler, y, table, y.rank(), rows}),
             rows, y.shape.back());
}

Sizes integers_of(const StepRecorder& step, size_t input, std::string_view attribute) {
  return step.has_input(input) ? step.known(input).to_vector<int64_t>() : step.attribute<Sizes>(attribute, {});
}

}  // namespace onnxray::opencl
