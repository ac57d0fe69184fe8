// Slice.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "onnx/tensor/groups.h"
#include "onnx/tensor/movement.h"
#include "onnx/tensor/rules.h"

namespace onnxray::ops::tensors {
namespace {

/// No axis is this long, so a bound beyond it stands for an end of the axis.
constexpr int64_t beyond_any_axis = int64_t{1} << 62;
/// Exporters also write an end as INT32_MAX or a billion.
constexpr int64_t beyond_usual_axes = 1'000'000'000;

/// One of `starts`, `ends`, `axes` and `steps`: an attribute before opset 10, and an input from then on.
struct SliceList {
  const char* attribute;
  size_t input;

  [[nodiscard]] bool is_given(const NodeContext& node) const {
    return node.input_count() == 1 ? node.has_attribute(attribute) : node.has_input(input);
  }
  [[nodiscard]] Shape of(const ShapeContext& node) const {
    return node.input_count() == 1 ? as_dims(node.attribute<Sizes>(attribute)) : node.input(input).integers();
  }
  [[nodiscard]] Sizes of(const KernelContext& node) const {
    return node.input_count() == 1 ? node.attribute<Sizes>(attribute) : node.input(input).to_vector<int64_t>();
  }
};
constexpr SliceList slice_starts{"starts", 1};
constexpr SliceList slice_ends{"ends", 2};
constexpr SliceList slice_axes{"axes", 3};
constexpr SliceList slice_steps{"steps", 4};

/// A bound counted from the front, not yet clamped. Unknown if that would take a long expression that says little.
Dim slice_position(ShapeContext& node, const Dim& bound, const Dim& size) {
  if (bound.is_integer()) {
    const int64_t reach = std::abs(std::max(bound.integer(), -beyond_any_axis));
    const bool outside = reach >= beyond_any_axis ||
                         (reach >= beyond_usual_axes && !size.is_integer() && node.assume_within(size, {0, reach - 1}));
    if (outside) return bound.integer() > 0 ? size : Dim(-1);
  }
  const Truth from_front = node.facts().decide(ge(bound, 0));
  if (from_front != Truth::Unknown) return from_front == Truth::Yes ? bound : bound + size;
  return bound.is_exact() ? bound + size * indicator(lt(bound, 0)) : Dim::unknown();
}

/// How many of the positions [from, to) lie in [0, size).
Dim overlap(const ShapeContext& node, const Dim& from, const Dim& to, const Dim& size) {
  const Dim upper = least(node, to, size);
  if (node.proves(le(from, 0))) return greatest(node, upper, 0);
  const Dim from_start = least(node, to - from, size - from);
  if (node.proves(ge(from, 0))) return greatest(node, from_start, 0);
  // The first form cancels what both ends share, and the second names each end only once.
  const Dim cancelled = greatest(node, least(node, from_start, upper), 0);
  const Dim plain = greatest(node, upper - max(from, 0), 0);
  return 4 * plain.to_string().size() < 3 * cancelled.to_string().size() && !plain.is_unknown() ? plain : cancelled;
}

/// How many elements a positive `step` takes of `covered` ones.
Dim stepped(const Dim& covered, const Dim& step) {
  return step == beyond_any_axis ? min(covered, 1) : ceil_div(covered, step);
}

Dim slice_length(ShapeContext& node, const Dim& size, const Dim& start, const Dim& end, Dim step) {
  node.require(ne(step, 0), "a step must not be 0");
  if (step.is_integer()) step = std::clamp(step.integer(), -beyond_any_axis, beyond_any_axis);
  const Dim first = slice_position(node, start, size);
  const Dim stop = slice_position(node, end, size);
  const Truth forward = node.facts().decide(ge(step, 1));
  if (first.is_unknown() || stop.is_unknown() || forward == Truth::Unknown) {
    return node.data_dependent(step.is_integer() ? stepped(size, std::abs(step.integer())) : size);
  }
  if (forward == Truth::Yes) return stepped(overlap(node, first, stop, size), step);
  // A backward slice that starts before the first element still takes that one.
  const auto back_to = [&](const Dim& last) {
    return stepped(overlap(node, last, greatest(node, first, 0) + 1, size), -step);
  };
  if (end != std::numeric_limits<int64_t>::max() && end != std::numeric_limits<int32_t>::max())
    return back_to(stop + 1);
  return node.disputed(back_to(0), size,
                       "ONNX Runtime takes a backward slice to the largest integer to the first element, but by the "
                       "specification it is empty");
}

/// The first and last element of a forward slice of a constant arithmetic series, such as a buffer of positions.
std::vector<Dim> ends_of_series(const ShapeContext& node, size_t axis, const Dim& start, const Dim& step,
                                const Dim& length) {
  const Operand data = node.input(0);
  if (length.is_integer() || !is_integer(data.element_type()) || data.element_count() != data[axis]) return {};
  if (!node.proves(ge(start, 0)) || !node.proves(ge(step, 1))) return {};
  const std::optional<Sizes> series = data.known_integers();
  if (!series || series->size() < 2) return {};
  const Dim increase = Dim((*series)[1]) - (*series)[0];
  for (size_t i = 2; i < series->size(); ++i) {
    if (Dim((*series)[i]) - (*series)[i - 1] != increase) return {};
  }
  const Dim first = (*series)[0] + start * increase;
  return {first, first + (length - 1) * step * increase};
}

/// The axes that are sliced; nothing if they, or the lengths of the lists, are not known.
std::optional<std::vector<size_t>> sliced_axes(const ShapeContext& node, size_t rank) {
  for (size_t input = 1; input < node.input_count(); ++input) {
    if (node.has_input(input) && !list_length(node.input(input))) return std::nullopt;
  }
  if (!slice_axes.is_given(node)) {
    const size_t count = node.has_input(1) ? list_length(node.input(1)).value_or(0) : slice_starts.of(node).size();
    if (count > rank) node.fail(fmt::format("there are {} starts for a rank of {}", count, rank));
    return first_axes(count);
  }
  const std::optional<Sizes> axes = node.has_input(3) ? node.input(3).known_integers() : node.attribute<Sizes>("axes");
  if (!axes) return std::nullopt;
  return node.axes(*axes, rank);
}

void infer_slice(ShapeContext& node) {
  const Shape& input = node.input(0).shape();
  Shape shape = input;
  const std::optional<std::vector<size_t>> axes = sliced_axes(node, shape.size());
  if (!axes) {
    for (Dim& size : shape) size = node.data_dependent(size);
    return node.set_shape(0, std::move(shape));
  }
  const Shape starts = slice_starts.of(node);
  const Shape ends = slice_ends.of(node);
  const Shape steps = slice_steps.is_given(node) ? slice_steps.of(node) : Shape(axes->size(), 1);
  if (starts.size() != axes->size() || ends.size() != axes->size() || steps.size() != axes->size()) {
    node.fail("starts, ends, axes and steps must have one length");
  }
  std::vector<Dim> occurring;
  for (size_t i = 0; i < axes->size(); ++i) {
    const size_t axis = (*axes)[i];
    shape[axis] = slice_length(node, input[axis], starts[i], ends[i], steps[i]);
    if (occurring.empty()) occurring = ends_of_series(node, axis, starts[i], steps[i], shape[axis]);
  }
  if (shape == input) occurring = node.input(0).inferred().occurring;
  node.set_shape(0, std::move(shape));
  node.output(0).occurring = std::move(occurring);
  node.moves_elements({0});
}

void run_slice(KernelContext& node) {
  const Tensor& data = node.input(0);
  const Tensor y = node.output(0);
  if (y.size() == 0) return;
  const Sizes starts = slice_starts.of(node);
  const Sizes steps = slice_steps.is_given(node) ? slice_steps.of(node) : Sizes(starts.size(), 1);
  const std::vector<size_t> axes =
      slice_axes.is_given(node) ? node.axes(slice_axes.of(node), data.rank()) : first_axes(starts.size());
  std::vector<Runs> runs;
  for (const int64_t size : data.shape()) runs.push_back({{0, 0, size}});
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = data.shape()[axes[i]];
    const int64_t length = y.shape()[axes[i]];
    const int64_t first = std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, size - 1);
    Runs& own = runs[axes[i]];
    own = {{first, 0, steps[i] == 1 ? length : 1}};
    for (int64_t next = own[0].count; next < length; ++next) own.push_back({first + next * steps[i], next, 1});
  }
  copy_runs(data, std::move(runs), y);
}

}  // namespace

void register_slice(Registry& registry) {
  const auto slice = [&](OpsetRange opsets) {
    return define(registry, "Slice", opsets).passes_on({0}).shape(infer_slice).kernel(run_slice);
  };
  slice({1, 9}).inputs(1).attributes({"starts", "ends", "axes"});
  slice({10}).inputs(3, 5).size_inputs({1, 2, 4}).axes_inputs({3});
}

}  // namespace onnxray::ops::tensors
