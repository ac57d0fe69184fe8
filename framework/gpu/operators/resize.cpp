// Resize and Upsample. The host works out which elements each axis reads, and with which weights.

#include "onnxray/opkit/resize.h"

#include <algorithm>
#include <numeric>

#include "operators.h"

namespace onnxray::gpu {
namespace {

std::vector<ops::ResizeAxis> resized_geometry(const Recorder& step) {
  const auto known = [&](size_t input) {
    return step.has_input(input) ? std::optional(step.known(input)) : std::nullopt;
  };
  const auto pointer = [](const std::optional<Tensor>& tensor) { return tensor ? &*tensor : nullptr; };
  return ops::resize_geometry(step, step.input(0).shape, step.output(0).shape, pointer(known(ops::resize_roi_input)),
                              pointer(known(ops::resize_scales_input(step))), pointer(known(ops::resize_sizes_input)));
}

/// Axes that shrink go first, so that nothing on the way is larger than the input or the output.
void interpolate_all(Recorder& step, const ops::ResizeMode& mode, const std::vector<ops::ResizeAxis>& geometry,
                     const Operand& y) {
  std::vector<size_t> order;
  for (size_t axis = geometry.size(); axis-- > 0;) {
    if (!geometry[axis].is_unchanged()) order.push_back(axis);
  }
  std::stable_partition(order.begin(), order.end(),
                        [&](size_t axis) { return geometry[axis].output < geometry[axis].input; });
  Operand x = step.input(0);
  if (order.empty()) step.copy_all(x, y);
  // Other sizes may need the kernel.
  if (order.empty() && y.rank() > 0) step.interpolate(x, 0, {mode, geometry[0]}, y.reshaped(Sizes(y.rank())));
  for (const size_t axis : order) {
    Sizes shape = x.shape;
    shape[axis] = geometry[axis].output;
    const Operand next = axis == order.back() ? y : step.scratch(ElementType::Float, shape);
    step.interpolate(x, axis, {mode, geometry[axis]}, next);
    x = next;
  }
}

void record_resize(Recorder& step) {
  const ops::ResizeMode mode(step);
  const std::vector<ops::ResizeAxis> geometry = resized_geometry(step);
  const Operand y = step.output(0);
  const bool copies = mode.filter == ops::ResizeMode::Filter::Nearest;
  const bool crops = mode.coordinates == ops::ResizeMode::Coordinates::Crop;
  Operand x = step.input(0);
  if (!copies) {
    x = crops ? step.scratch(y.type, y.shape) : y;
    interpolate_all(step, mode, geometry, x);
    if (!crops) return;
  }
  std::vector<Sizes> sources;
  for (const ops::ResizeAxis& axis : geometry) {
    Sizes& own = sources.emplace_back(axis.output);
    std::iota(own.begin(), own.end(), 0);
    if (axis.is_unchanged()) continue;
    const ops::ResizeTaps taps(mode, axis);
    if (copies) own = taps.indices;
    for (int64_t index = 0; index < axis.output; ++index) own[index] = taps.extrapolated[index] ? -1 : own[index];
  }
  remap_axes(step, x, sources, y, crops ? step.scalar(y.type, mode.extrapolation_value) : Operand());
}

Refusal refuse_wide_interpolation(const Query& node) {
  const ElementType type = node.input_type(0).element_type;
  if (ops::ResizeMode(node).filter == ops::ResizeMode::Filter::Nearest || is_among(type, Types::Floats) ||
      (is_integer(type) && bit_width(type) <= 16))
    return {};
  return "it interpolates " + std::string(name_of(type)) + ", which float arithmetic does not hold exactly";
}

}  // namespace

void add_resize(Implementations& table) {
  for (const auto* name : {"Resize", "Upsample"}) {
    table.add("", name,
              {.record = record_resize,
               .types = Types::Movable,
               .host_inputs = {1, 2, 3},
               .refuses = refuse_wide_interpolation,
               .conditions = "interpolates floats, and integers of up to 16 bits"});
  }
}

}  // namespace onnxray::gpu
