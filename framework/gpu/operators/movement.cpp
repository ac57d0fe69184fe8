// Operators that copy elements to places which the sizes decide.

#include <algorithm>
#include <numeric>

#include "onnxray/opkit/padding.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

/// The axes that a list names; the first `count` if it is empty.
std::vector<size_t> listed_or_first_axes(const Recorder& step, const Sizes& listed, size_t count) {
  if (!listed.empty()) return step.axes(listed, step.input(0).rank());
  std::vector<size_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

void record_transpose(Recorder& step) {
  const Operand x = step.input(0);
  const auto listed = step.attribute<Sizes>("perm", {});
  std::vector<size_t> order = listed_or_first_axes(step, listed, x.rank());
  if (listed.empty()) std::ranges::reverse(order);
  step.permute(x, order, step.output(0));
}

void record_depth_to_space(Recorder& step) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const auto block = step.attribute<int64_t>("blocksize");
  if (step.attribute<std::string>("mode", "DCR") == "DCR")
    return step.permute(x.reshaped({x.shape[0], block, block, y.shape[1], x.shape[2], x.shape[3]}), {0, 3, 4, 1, 5, 2},
                        y);
  step.permute(x.reshaped({x.shape[0], y.shape[1], block, block, x.shape[2], x.shape[3]}), {0, 1, 4, 2, 5, 3}, y);
}

void record_space_to_depth(Recorder& step) {
  const Operand y = step.output(0);
  const auto block = step.attribute<int64_t>("blocksize");
  const Sizes blocks = {y.shape[0], y.shape[1] / block / block, y.shape[2], block, y.shape[3], block};
  if (step.attribute<std::string>("mode", "DCR") == "DCR")
    return step.permute(step.input(0).reshaped(blocks), {0, 3, 5, 1, 2, 4}, y);
  step.permute(step.input(0).reshaped(blocks), {0, 1, 3, 5, 2, 4}, y);
}

void record_concat(Recorder& step) {
  View to = View::of(step.output(0));
  const size_t axis = step.own_axis(to.tensor.rank());
  for (size_t input = 0; input < step.input_count(); ++input) {
    const Operand part = step.input(input);
    Sizes shape = to.tensor.shape;
    shape[axis] = part.shape[axis];
    if (part.size() != element_count(shape))
      step.fail("input " + std::to_string(input) + " is empty, and leaves a gap");
    step.copy(shape, View::of(part), to);
    to.offset += shape[axis] * to.strides[axis];
  }
}

void record_split(Recorder& step) {
  View from = View::of(step.input(0));
  const size_t axis = step.own_axis(from.tensor.rank());
  const Sizes listed = step.integers(1, "split");
  const auto count = static_cast<int64_t>(step.output_count());
  const int64_t even = (from.tensor.shape[axis] + count - 1) / count;
  for (size_t output = 0; output < step.output_count(); ++output) {
    if (const Operand part = step.output(output)) step.copy(part.shape, from, View::of(part));
    from.offset += (listed.empty() ? even : listed[output]) * from.strides[axis];
  }
}

void record_slice(Recorder& step) {
  View from = View::of(step.input(0));
  const Operand y = step.output(0);
  const Sizes starts = step.integers(1, "starts");
  const Sizes steps = step.integers(4, "steps");
  const std::vector<size_t> axes = listed_or_first_axes(step, step.integers(3, "axes"), starts.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = from.tensor.shape[axes[i]];
    from.offset += std::clamp<int64_t>(starts[i] + (starts[i] < 0 ? size : 0), 0, size - 1) * from.strides[axes[i]];
    if (!steps.empty() && y.shape[axes[i]] > 1) from.strides[axes[i]] *= steps[i];
  }
  step.copy(y.shape, from, View::of(y));
}

void record_expand(Recorder& step) {
  const Operand y = step.output(0);
  step.copy(y.shape, View::stretched(step.input(0), y.rank()), View::of(y));
}

void record_tile(Recorder& step) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  Sizes once;
  Sizes repeated;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    once.insert(once.end(), {1, x.shape[axis]});
    repeated.insert(repeated.end(), {y.shape[axis] / x.shape[axis], x.shape[axis]});
  }
  step.copy(repeated, View::stretched(x.reshaped(once), once.size()), View::of(y.reshaped(repeated)));
}

void record_pad(Recorder& step) {
  const Operand x = step.input(0);
  const Operand y = step.output(0);
  const Sizes pads = step.integers(1, step.opset() < 2 ? "paddings" : "pads");
  const std::vector<size_t> axes = listed_or_first_axes(step, step.integers(3, "axes"), pads.size() / 2);
  Sizes before(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) before[axes[i]] = pads[i];

  const ops::PadMode mode = ops::pad_mode_of(step);
  if (mode == ops::PadMode::Constant) {
    const Operand value = step.has_input(2) ? step.input(2) : step.scalar(y.type, step.attribute<float>("value", 0));
    if (value.size() != 1) step.fail("constant_value must be one element");
    return step.pad(x.shape, View::of(x), before, value, y);
  }
  std::vector<Sizes> sources(x.rank());
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const ops::KeptPart part(x.shape[axis], y.shape[axis], before[axis]);
    if (part.count == 0) step.fail("there must be an element to pad with");
    for (int64_t index = 0; index < y.shape[axis]; ++index) sources[axis].push_back(part.source(mode, index));
  }
  remap_axes(step, x, sources, y);
}

void record_center_crop_pad(Recorder& step) {
  const Operand x = step.input(0);
  Sizes before = step.output(0).shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) before[axis] = (before[axis] - x.shape[axis]) / 2;
  step.pad(x.shape, View::of(x), before, step.scalar(x.type, 0), step.output(0));
}

void record_dropout(Recorder& step) {
  const bool trains =
      step.opset() < 7 ? !step.flag("is_test") : step.has_input(2) && step.known(2).item<int64_t>() != 0;
  if (trains && (step.has_input(1) ? step.known(1).item<double>() : step.attribute<float>("ratio", 0.5F)) != 0)
    step.fail("the device does not drop elements at random, as training does");
  if (const Operand y = step.output(0)) step.copy_all(step.input(0), y);
  if (const Operand mask = step.output(1)) step.fill(mask, step.scalar(mask.type, 1));
}

}  // namespace

void remap_axes(Recorder& step, const Operand& x, const std::vector<Sizes>& sources, const Operand& y,
                const Operand& filler) {
  if (y.rank() == 0) return step.copy_all(x, y);
  const Sizes strides = ops::strides_of(x.shape);
  Sizes table;
  for (size_t axis = sources.size(); axis-- > 0;) {
    table.push_back(y.shape[axis]);
    for (const int64_t source : sources[axis]) table.push_back(source < 0 ? -1 : source * strides[axis]);
  }
  step.remap(x, table, y, filler);
}

void add_movement(Implementations& table) {
  const auto add = [&](std::string_view name, void (*record)(Recorder&), Positions host_inputs = {}) {
    table.add("", name, {.record = record, .types = Types::Movable, .host_inputs = host_inputs});
  };
  add("Transpose", record_transpose);
  table.add("onnxray.fused", "Transpose", {.record = record_transpose, .types = Types::Movable});
  add("DepthToSpace", record_depth_to_space);
  add("SpaceToDepth", record_space_to_depth);
  add("Concat", record_concat);
  add("Split", record_split, {1});
  add("Slice", record_slice, {1, 2, 3, 4});
  add("Expand", record_expand, {1});
  add("Tile", record_tile, {1, 2});
  add("Pad", record_pad, {1, 3});
  add("CenterCropPad", record_center_crop_pad, {1});
  add("Dropout", record_dropout, {1, 2});
}

}  // namespace onnxray::gpu
