// Operators that combine a window of elements into each output element: the pools, Col2Im and ConvTranspose.

#include <algorithm>

#include "onnxray/opkit/pooling.h"
#include "operators/operators.h"
#include "operators/product.h"
#include "operators/strided.h"

namespace onnxray::opencl {
namespace {

constexpr size_t window_axes = 3;

/// What each index on one axis of the output reads: some offsets that lie `step` apart.
struct Reach {
  [[nodiscard]] int64_t most_taps() const {
    int64_t most = 0;
    for (size_t at = 1; at < entries.size(); at += 3) most = std::max(most, entries[at]);
    return most;
  }

  int64_t step = 0;
  /// For each index: the first offset, how many there are, and how many there would be with the padding.
  Sizes entries = {};
};

Reach pooled_reach(const ops::WindowAxis& axis, int64_t stride) {
  Reach reach{axis.dilation < axis.image ? axis.dilation * stride : 0};
  for (int64_t place = 0; place < axis.places; ++place) {
    const int64_t first = axis.taps_before(place, 0);
    const int64_t count = axis.taps_before(place, axis.image) - first;
    reach.entries.insert(reach.entries.end(), {count > 0 ? axis.index(place, first) * stride : 0, count,
                                               axis.taps_before(place, axis.image + axis.pad_end)});
  }
  return reach;
}

/// The taps and places that land on each element of the image.
Reach folded_reach(const ops::WindowAxis& axis, int64_t tap_stride, int64_t place_stride) {
  Reach reach{0, Sizes(3 * axis.image)};
  for (int64_t tap = 0; tap < axis.taps; ++tap) {
    for (int64_t place = 0; place < axis.places; ++place) {
      const int64_t index = axis.index(place, tap);
      if (index < 0 || index >= axis.image) continue;
      const int64_t offset = tap * tap_stride + place * place_stride;
      const int64_t earlier = reach.entries[3 * index + 1]++;
      if (earlier == 0) reach.entries[3 * index] = offset;
      if (earlier == 1) reach.step = offset - reach.entries[3 * index];
    }
  }
  return reach;
}

/// Launches a kernel of windows.cl, whose output is planes with these axes.
void over_windows(StepRecorder& step, KernelCall call, const Operand& x, std::vector<Reach> axes,
                  const std::vector<Argument>& more) {
  const Operand y = step.output(step.has_output(0) ? 0 : 1);
  const int64_t planes = ops::count_of(y.shape, 0, 2);
  axes.insert(axes.begin(), window_axes - axes.size(), Reach{0, {0, 1, 1}});
  call.arguments({x, step.output(0), planes, x.size() / planes});
  int64_t iterations = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) iterations = axis->most_taps() * (iterations + 1) + 1;
  for (const Reach& axis : axes) call.arguments({axis.entries, axis.entries.size() / 3, axis.step});
  const int64_t columns = std::ssize(axes.back().entries) / 3;
  over_spans(step, call.arguments(more), y.size() / columns, columns, iterations);
}

std::vector<Reach> pooled_reaches(const StepRecorder& step) {
  const Sizes image = ops::spatial(step.input(0).shape);
  const Sizes strides = ops::strides_of(image);
  std::vector<Reach> axes;
  for (const ops::WindowAxis& axis : ops::pooling_window(step, image, ops::spatial(step.output(0).shape)))
    axes.push_back(pooled_reach(axis, strides[axes.size()]));
  return axes;
}

KernelCall window_sum(StepRecorder& step, const Operand& x, std::string_view term, std::string_view finish) {
  return step.kernel("windows.cl", "sum_windows")
      .type("X", x.type)
      .type("Y", step.output(0).type)
      .define("TERM", term)
      .define("FINISH", finish);
}

/// Plans a maximum or mean with vectors along the rows, if those suit the device and the sizes.
bool pools_rows_first(StepRecorder& step, bool is_maximum) {
  constexpr int64_t widest = 2048;
  const Operand x = step.input(0);
  const int64_t width = x.shape.back();
  if (!step.device().is_cpu || !is_floating(x.type) || step.has_output(1)) return false;
  // It reads whole rows, so the windows must not lie far apart.
  const bool suits = width >= 16 && width <= std::min(widest, 16 * step.output(0).shape.back());
  over_windows(step,
               step.kernel("windows.cl", "pool_rows_first")
                   .type("X", x.type)
                   .type("Y", x.type)
                   .define("IS_MAXIMUM", is_maximum ? 1 : 0)
                   .define("WIDEST", widest)
                   .only_if(suits),
               x, pooled_reaches(step),
               {width, step.attribute<int64_t>("count_include_pad", 0) != 0, lowest_of(x.type)});
  return suits;
}

void record_average_pool(StepRecorder& step) {
  const bool is_done = pools_rows_first(step, false);
  const Operand x = step.input(0);
  over_windows(step, window_sum(step, x, "x", "count == 0 ? 0 : total / (p != 0 ? padded : count)").only_if(!is_done),
               x, pooled_reaches(step), {step.flag("count_include_pad") ? 1.0 : 0.0, Operand(), 1});
}

void record_lp_pool(StepRecorder& step) {
  const Operand x = step.input(0);
  const double p = ops::pooling_power(step);
  over_windows(step,
               p == 2 ? window_sum(step, x, "x * x", "sqrt(total)")
                      : window_sum(step, x, "pow(fabs(x), p)", "pow(total, 1 / p)"),
               x, pooled_reaches(step), {p, Operand(), 1});
}

void record_max_pool(StepRecorder& step) {
  const bool is_done = pools_rows_first(step, true);
  const Operand x = step.input(0);
  Sizes image = ops::spatial(x.shape);
  image.insert(image.begin(), window_axes - image.size(), 1);
  over_windows(step, step.kernel("windows.cl", "max_pool").type("X", x.type).type("Y", x.type).only_if(!is_done), x,
               pooled_reaches(step),
               {step.output(1), step.attribute<int64_t>("storage_order", 0), image, lowest_of(x.type)});
}

/// Adds up `columns`, which is [batch, channels, taps, places], into output 0.
void fold_into_image(StepRecorder& step, const Operand& columns, const ops::Window& window, const Operand& bias) {
  Sizes shape(2 * window.size());
  for (size_t axis = 0; axis < window.size(); ++axis) {
    shape[axis] = window[axis].taps;
    shape[window.size() + axis] = window[axis].places;
  }
  const Sizes strides = ops::strides_of(shape);
  std::vector<Reach> axes;
  for (size_t axis = 0; axis < window.size(); ++axis)
    axes.push_back(folded_reach(window[axis], strides[axis], strides[window.size() + axis]));
  over_windows(step, window_sum(step, columns, "x", "total"), columns, axes, {0.0, bias, step.output(0).shape[1]});
}

void record_col2im(StepRecorder& step) {
  const Sizes image = ops::spatial(step.output(0).shape);
  fold_into_image(step, step.input(0), ops::block_window(step, image, step.known(2).to_vector<int64_t>()), {});
}

void record_conv_transpose(StepRecorder& step) {
  const Operand x = step.input(0);
  const Operand w = step.input(1);
  const auto groups = step.attribute<int64_t>("group");
  const int64_t depth = x.shape[1] / groups;
  const int64_t rows = ops::count_of(w.shape, 1, w.rank());
  const int64_t places = ops::count_of(x.shape, 2, x.rank());
  const Operand columns = step.scratch(ElementType::Float, {x.shape[0], groups, rows, places});
  multiply(step, {.rows = rows,
                  .columns = places,
                  .depth = depth,
                  .a = {w, 1, rows, {0, depth * rows}},
                  .b = {x, places, 1, {groups * depth * places, depth * places}},
                  .c = {columns, places, 1, {groups * rows * places, rows * places}},
                  .batch = {x.shape[0], groups}});
  fold_into_image(
      step, columns,
      ops::transposed_window(step, ops::spatial(x.shape), ops::spatial(w.shape), ops::spatial(step.output(0).shape)),
      step.input(2));
}

Refusal refuse_many_spatial_axes(const Query& node) {
  const Type& y = node.output_type(0);
  if (!y.shape || y.shape->size() <= window_axes + 2) return {};
  return "it has " + std::to_string(y.shape->size() - 2) + " spatial axes, and at most 3 are supported";
}

}  // namespace

void add_windows(Implementations& table) {
  const auto add = [&](std::string_view name, void (*record)(StepRecorder&), Types types = Types::Floats,
                       Positions host_inputs = {}) {
    table.add("", name,
              {.record = record,
               .types = types,
               .host_inputs = host_inputs,
               .refuses = refuse_many_spatial_axes,
               .conditions = "at most 3 spatial axes"});
  };
  add("AveragePool", record_average_pool);
  add("LpPool", record_lp_pool);
  add("MaxPool", record_max_pool, Types::Computable);
  add("Col2Im", record_col2im, Types::Floats, {1, 2});
  add("ConvTranspose", record_conv_transpose);
}

}  // namespace onnxray::opencl
