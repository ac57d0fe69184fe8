// Conv and its fused forms. The kernels read images with their channels last; others are copied into that layout.

#include <algorithm>

#include "integers.h"
#include "onnxray/opkit/fusions.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

class Convolution {
 public:
  Convolution(Recorder& step, bool is_channels_last, const Epilogue& epilogue)
      : step_(step), is_channels_last_(is_channels_last), epilogue_(epilogue) {
    const Sizes x = planar_sizes(step.input(0).shape, is_channels_last);
    const Sizes y = planar_sizes(step.output(0).shape, is_channels_last);
    deep_ = with_two_axes(
        ops::convolution_window(step, ops::spatial(x), ops::spatial(step.input(1).shape), ops::spatial(y)));
    window_.assign(deep_.end() - 2, deep_.end());
    deep_.resize(deep_.size() - 2);
    images_ = x[0];
    channels_ = x[1];
    filters_ = y[1];
    groups_ = step.attribute<int64_t>("group");
    taps_ = ops::count_of(step.input(1).shape, 2, x.size());
    const int64_t places = ops::count_of(y, 2, y.size());
    result_ = {places * filters_, is_channels_last ? filters_ : 1, is_channels_last ? 1 : places};
    epilogue_.activation = ops::FusedActivation::of(step);
  }

  void record() const {
    const bool is_depthwise = groups_ > 1 && groups_ == channels_ && groups_ == filters_ && deep_.empty();
    is_depthwise ? record_depthwise() : record_tiles({});
  }

  /// Of bytes, if there are `zeros`.
  void record_tiles(const std::optional<ZeroPoints>& zeros) const {
    const ops::WindowAxis& down = window_[0];
    const ops::WindowAxis& across = window_[1];
    Staging padded = staging(reach_of(down), reach_of(across), down.pad_begin, across.pad_begin);
    const Sizes slices = along_deep_axes(reach_of);
    if (!deep_.empty()) stack_slices(slices, padded);
    const Operand x = zeros ? step_.stage_bytes(padded, groups_, zeros->x) : step_.stage(padded);
    const int64_t place = x.shape[3];
    const int64_t line = x.shape[2] * place;
    const int64_t slice = x.shape[1] * line;
    const int64_t own_channels = channels_ / groups_;
    const int64_t own_filters = filters_ / groups_;
    // The taps of one line are one run if they lie side by side.
    const int64_t taps_per_run = groups_ == 1 && across.dilation == 1 ? across.taps : 1;
    Tiling tiling{.left = x,
                  .images = images_,
                  .height = down.places,
                  .width = across.places,
                  .image_stride = element_count(slices) * slice,
                  .line_stride = down.stride * line,
                  .place_stride = across.stride * place,
                  .runs = {},
                  .run = taps_per_run * place / groups_,
                  .result = step_.output(0),
                  .result_strides = result_,
                  .addend_strides = result_};
    for (const int64_t first : slice_numbers(slices, &ops::WindowAxis::taps, &ops::WindowAxis::dilation)) {
      for (int64_t tap = 0; tap < down.taps * across.taps; tap += taps_per_run) {
        tiling.runs.push_back(first * slice + tap / across.taps * down.dilation * line +
                              tap % across.taps * across.dilation * place);
      }
    }
    const int64_t depth = own_channels * taps_;
    RightFactors factors{step_.input(1), own_filters, depth, taps_, depth, {}, own_channels, 1};
    if (zeros) factors.zeros = zeros->w;
    if (!zeros) factors.quantization = quantization_of(step_, 1, 0);
    const Sizes firsts = slice_numbers(slices, &ops::WindowAxis::places, &ops::WindowAxis::stride);
    for (int64_t group = 0; group < groups_; ++group) {
      factors.starts.push_back(group * own_filters * depth);
      int64_t start = group * own_filters * result_.column;
      for (const int64_t first : firsts) {
        tiling.batch.push_back({first * slice + group * place / groups_, group, start, group * own_filters});
        start += down.places * across.places * result_.place;
      }
    }
    step_.multiply_tiles(tiling, factors, epilogue_);
  }

 private:
  static int64_t reach_of(const ops::WindowAxis& axis) {
    return std::max(axis.image, axis.index(axis.places - 1, axis.taps - 1) + 1) + axis.pad_begin;
  }

  template <class Size> [[nodiscard]] Sizes along_deep_axes(Size size) const {
    Sizes sizes;
    for (const ops::WindowAxis& axis : deep_) sizes.push_back(std::invoke(size, axis));
    return sizes;
  }

  /// Among `slices`, those that lie `step` apart on each deep axis.
  [[nodiscard]] Sizes slice_numbers(const Sizes& slices, int64_t ops::WindowAxis::*count,
                                    int64_t ops::WindowAxis::*step) const {
    Sizes strides = ops::strides_of(slices);
    for (size_t axis = 0; axis < deep_.size(); ++axis) strides[axis] *= deep_[axis].*step;
    return ops::strided_offsets(along_deep_axes(count), strides);
  }

  /// Pads the deep axes to `slices`, and makes each index on them an image with its channels last.
  void stack_slices(const Sizes& slices, Staging& staging) const {
    Sizes sizes = staging.x.shape;
    View from = View::of(staging.x);
    for (Sizes* numbers : {&sizes, &from.strides}) {
      if (!is_channels_last_) std::rotate(numbers->begin() + 1, numbers->begin() + 2, numbers->end());
    }
    Sizes padded = sizes;
    Sizes before(sizes.size());
    std::ranges::copy(slices, padded.begin() + 1);
    std::ranges::copy(along_deep_axes(&ops::WindowAxis::pad_begin), before.begin() + 1);
    staging.x = step_.scratch(from.tensor.type, padded);
    step_.pad(sizes, from, before, step_.scalar(from.tensor.type, 0), staging.x);
    staging.images *= element_count(slices);
    staging.is_channels_last = true;
  }

  [[nodiscard]] Staging staging(int64_t height, int64_t width, int64_t top, int64_t left) const {
    return {step_.input(0), images_, channels_, window_[0].image, window_[1].image, is_channels_last_, height,
            width,          top,     left};
  }

  void record_depthwise() const {
    const Operand w = step_.input(1);
    const Operand weights = step_.derived({w}, "taps", w.type, {taps_, channels_}, [&](const Operand& target) {
      step_.copy(target.shape, {w, {1, taps_}}, View::of(target));
    });
    const Operand x = step_.stage(staging(window_[0].image, window_[1].image, 0, 0));
    step_.convolve_depthwise({x, weights, window_, step_.output(0), result_}, epilogue_);
  }

  Recorder& step_;
  bool is_channels_last_;
  Epilogue epilogue_;
  ops::Window deep_;    ///< the spatial axes before the last two
  ops::Window window_;  ///< those two
  int64_t images_;
  int64_t channels_;
  int64_t filters_;
  int64_t groups_;
  int64_t taps_;
  ResultStrides result_{};
};

}  // namespace

Sizes planar_sizes(Sizes shape, bool is_channels_last) {
  if (is_channels_last) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return shape;
}

ops::Window with_two_axes(ops::Window window) {
  if (window.size() == 1) window.insert(window.begin(), {1, 1, 1, 1, 1, 0, 0});
  return window;
}

void add_convolutions(Implementations& table) {
  const auto add = [&](std::string_view domain, std::string_view name, std::function<void(Recorder&)> record) {
    table.add(domain, name, {.record = std::move(record)});
  };
  const auto with_bias = [](bool is_channels_last) {
    return [=](Recorder& step) {
      Convolution(step, is_channels_last, {.shift = step.input(2), .addend = step.input(3)}).record();
    };
  };
  add("", "Conv", with_bias(false));
  add(microsoft, "FusedConv", with_bias(false));
  add(microsoft, "NhwcFusedConv", with_bias(true));
  add(fusion::domain, "Conv", [](Recorder& step) {
    Convolution(step, step.flag("channels_last"), {step.input(2), step.input(3), step.input(4)}).record();
  });
  const auto record_integers = [](Recorder& step) {
    Convolution(step, step.flag("channels_last"), fused_integer_epilogue(step)).record_tiles(fused_zero_points(step));
  };
  const auto record_sums = [](Recorder& step) {
    Convolution(step, false, {}).record_tiles(ZeroPoints{step.input(2), step.input(3)});
  };
  // Sums of integers need a Tiling whose members lie side by side, which those for slices do not.
  const auto refuses_slices = [](const Query& node) {
    const std::optional<Shape>& shape = node.output_type(0).shape;
    return shape && shape->size() > 4 ? Refusal("it has more than 2 spatial axes") : std::nullopt;
  };
  table.add("", "ConvInteger",
            {.record = record_sums,
             .types = Types::Computable,
             .refuses = refuses_slices,
             .conditions = "1 or 2 spatial axes"});
  table.add(fusion::domain, "IntegerConv", {.record = record_integers, .types = Types::Computable});
}

}  // namespace onnxray::gpu
