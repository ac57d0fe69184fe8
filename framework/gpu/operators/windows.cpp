// Operators that combine a window of elements into each output element: the pools, Col2Im and ConvTranspose.

#include <algorithm>

#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/pooling.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

constexpr size_t window_axes = 3;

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

/// Into output 0, which has the planes of `x`.
Pooling pooling_of(const Recorder& step, Pooling::Kind kind, const Operand& x, std::vector<Reach> axes) {
  axes.insert(axes.begin(), window_axes - axes.size(), Reach{0, {0, 1, 1}});
  return {kind, x, step.output(0), ops::count_of(step.output(step.has_output(0) ? 0 : 1).shape, 0, 2), std::move(axes)};
}

std::vector<Reach> pooled_reaches(const ops::Window& window, int64_t channels) {
  std::vector<Reach> axes(window.size());
  int64_t stride = channels;
  for (size_t axis = window.size(); axis-- > 0; stride *= window[axis].image)
    axes[axis] = pooled_reach(window[axis], stride);
  return axes;
}

Pooling planar_pooling(const Recorder& step, Pooling::Kind kind) {
  const Operand x = step.input(0);
  const Sizes places = ops::spatial(step.output(step.has_output(0) ? 0 : 1).shape);
  return pooling_of(step, kind, x, pooled_reaches(ops::pooling_window(step, ops::spatial(x.shape), places), 1));
}

Pooling::Kind kind_of_mean(const Recorder& step) {
  return step.flag("count_include_pad") ? Pooling::Kind::PaddedMean : Pooling::Kind::Mean;
}

void record_average_pool(Recorder& step) { step.pool(planar_pooling(step, kind_of_mean(step))); }

void record_lp_pool(Recorder& step) {
  Pooling pooling = planar_pooling(step, Pooling::Kind::Norm);
  pooling.power = static_cast<float>(ops::pooling_power(step));
  step.pool(pooling);
}

void record_max_pool(Recorder& step) {
  Pooling pooling = planar_pooling(step, Pooling::Kind::Largest);
  pooling.indices = step.output(1);
  pooling.reverses_indices = step.attribute<int64_t>("storage_order", 0) != 0;
  step.pool(pooling);
}

void record_channels_last_pool(Recorder& step) {
  const bool is_maximum = step.flag("largest");
  const Operand images = step.input(0);
  if (!step.has_attribute("kernel_shape"))
    return pool_globally(step, lines_over(images.shape, 1, images.rank() - 1), is_maximum);
  const Sizes x = planar_sizes(images.shape, true);
  const Sizes y = planar_sizes(step.output(0).shape, true);
  const ops::Window window = with_two_axes(ops::pooling_window(step, ops::spatial(x), ops::spatial(y)));
  Pooling pooling =
      pooling_of(step, is_maximum ? Pooling::Kind::Largest : kind_of_mean(step), images, pooled_reaches(window, x[1]));
  pooling.planes = x[0];
  pooling.window = window;
  pooling.channels = x[1];
  step.pool(pooling);
}

/// Adds up `columns`, which is [batch, channels, taps, places], into output 0.
void fold_into_image(Recorder& step, const Operand& columns, const ops::Window& window, const Operand& bias) {
  Sizes shape(2 * window.size());
  for (size_t axis = 0; axis < window.size(); ++axis) {
    shape[axis] = window[axis].taps;
    shape[window.size() + axis] = window[axis].places;
  }
  const Sizes strides = ops::strides_of(shape);
  std::vector<Reach> axes;
  for (size_t axis = 0; axis < window.size(); ++axis)
    axes.push_back(folded_reach(window[axis], strides[axis], strides[window.size() + axis]));
  Pooling pooling = pooling_of(step, Pooling::Kind::Sum, columns, std::move(axes));
  pooling.bias = bias;
  step.pool(pooling);
}

void record_col2im(Recorder& step) {
  const Sizes image = ops::spatial(step.output(0).shape);
  fold_into_image(step, step.input(0), ops::block_window(step, image, step.known(2).to_vector<int64_t>()), {});
}

void record_conv_transpose(Recorder& step) {
  const Operand x = step.input(0);
  const Operand w = step.input(1);
  const auto groups = step.attribute<int64_t>("group");
  const int64_t depth = x.shape[1] / groups;
  const int64_t rows = ops::count_of(w.shape, 1, w.rank());
  const int64_t places = ops::count_of(x.shape, 2, x.rank());
  const Operand columns = step.scratch(ElementType::Float, {x.shape[0], groups, rows, places});
  step.multiply({.rows = rows,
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

int64_t Reach::most_taps() const {
  int64_t most = 0;
  for (size_t at = 1; at < entries.size(); at += 3) most = std::max(most, entries[at]);
  return most;
}

void add_windows(Implementations& table) {
  const auto add = [&](std::string_view name, void (*record)(Recorder&), Types types = Types::Floats,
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
  table.add(fusion::domain, "Pool", {.record = record_channels_last_pool});
}

}  // namespace onnxray::gpu
