// Conv and its fused forms. The kernels read images with their channels last; others are copied into that layout.

#include <fmt/format.h>

#include "onnxray/opkit/fusions.h"
#include "operators/images.h"
#include "operators/integers.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

class Convolution {
 public:
  Convolution(StepRecorder& step, bool is_channels_last, const Epilogue& epilogue)
      : step_(step), is_channels_last_(is_channels_last), epilogue_(epilogue) {
    const Sizes x = planar_sizes(step.input(0).shape, is_channels_last);
    const Sizes y = planar_sizes(step.output(0).shape, is_channels_last);
    window_ = with_two_axes(
        ops::convolution_window(step, ops::spatial(x), ops::spatial(step.input(1).shape), ops::spatial(y)));
    images_ = x[0];
    channels_ = x[1];
    filters_ = y[1];
    groups_ = step.attribute<int64_t>("group");
    taps_ = window_[0].taps * window_[1].taps;
    const int64_t places = window_[0].places * window_[1].places;
    result_ = {places * filters_, is_channels_last ? filters_ : 1, is_channels_last ? 1 : places};
    epilogue_.activation = ops::FusedActivation::of(step);
  }

  void record() const {
    const bool is_depthwise = groups_ > 1 && groups_ == channels_ && groups_ == filters_;
    is_depthwise ? record_depthwise() : record_tiles({});
  }

  /// Of bytes, if there are `zeros`.
  void record_tiles(const std::optional<ZeroPoints>& zeros) const {
    const ops::WindowAxis& down = window_[0];
    const ops::WindowAxis& across = window_[1];
    const auto reach = [](const ops::WindowAxis& axis) {
      return std::max(axis.image, axis.index(axis.places - 1, axis.taps - 1) + 1) + axis.pad_begin;
    };
    const Staging padded = staging(reach(down), reach(across), down.pad_begin, across.pad_begin);
    const Operand x = zeros ? staged_pairs(step_, padded, groups_, zeros->x) : staged_floats(step_, padded);
    const int64_t place = x.shape[3];
    const int64_t line = x.shape[2] * place;
    const int64_t own_channels = channels_ / groups_;
    const int64_t own_filters = filters_ / groups_;
    // The taps of one line are one run if they lie side by side.
    const int64_t taps_per_run = groups_ == 1 && across.dilation == 1 ? across.taps : 1;
    Tiling tiling{.left = x,
                  .images = images_,
                  .height = down.places,
                  .width = across.places,
                  .image_stride = x.shape[1] * line,
                  .line_stride = down.stride * line,
                  .place_stride = across.stride * place,
                  .runs = {},
                  .run = taps_per_run * place / groups_,
                  .result = step_.output(0),
                  .result_strides = result_,
                  .addend_strides = result_};
    for (int64_t tap = 0; tap < taps_; tap += taps_per_run) {
      tiling.runs.push_back(tap / across.taps * down.dilation * line + tap % across.taps * across.dilation * place);
    }
    const int64_t depth = own_channels * taps_;
    RightFactors factors{step_.input(1), own_filters, depth, taps_, depth, {}, own_channels, 1};
    for (int64_t group = 0; group < groups_; ++group) {
      factors.starts.push_back(group * own_filters * depth);
      tiling.batch.push_back(
          {group * place / groups_, group, group * own_filters * result_.column, group * own_filters});
    }
    const int64_t rows = images_ * down.places * across.places;
    multiply_tiles(
        step_, tiling,
        zeros ? pack_pairs(step_, factors, zeros->w) : pack(step_, factors, rows, quantization_of(step_, 1, 0)),
        epilogue_);
  }

 private:
  [[nodiscard]] Staging staging(int64_t height, int64_t width, int64_t top, int64_t left) const {
    return {step_.input(0), images_, channels_, window_[0].image, window_[1].image, is_channels_last_, height,
            width,          top,     left};
  }

  void record_depthwise() const {
    const Operand w = step_.input(1);
    const Operand weights = step_.derived({w}, "taps", w.type, {taps_, channels_}, [&](const Operand& target) {
      step_.kernel("panels.cl", "pack_taps")
          .bits("T", w.type)
          .arguments({w, target, channels_, taps_})
          .over_elements({channels_, taps_});
    });
    const Operand x = staged_floats(step_, staging(window_[0].image, window_[1].image, 0, 0));
    KernelCall call = step_.kernel("channels_last.cl", "depthwise");
    call.type("X", x.type).arguments({x, weights});
    epilogue_.apply(call, step_.output(0));
    over_window(step_, call.arguments({result_.image, result_.place, result_.column}), window_, images_, channels_);
  }

  StepRecorder& step_;
  bool is_channels_last_;
  Epilogue epilogue_;
  ops::Window window_;
  int64_t images_;
  int64_t channels_;
  int64_t filters_;
  int64_t groups_;
  int64_t taps_;
  ResultStrides result_{};
};

Refusal refuses_convolution(const Query& node) {
  const std::optional<Shape>& shape = node.output_type(0).shape;
  if (!shape || shape->size() == 3 || shape->size() == 4) return {};
  return fmt::format("it has {} spatial axes, and only 1 or 2 are supported", std::ssize(*shape) - 2);
}

}  // namespace

void add_convolutions(Implementations& table) {
  const auto add = [&](std::string_view domain, std::string_view name, std::function<void(StepRecorder&)> record) {
    table.add(domain, name,
              {.record = std::move(record), .refuses = refuses_convolution, .conditions = "1 or 2 spatial axes"});
  };
  const auto with_bias = [](bool is_channels_last) {
    return [=](StepRecorder& step) {
      Convolution(step, is_channels_last, {.shift = step.input(2), .addend = step.input(3)}).record();
    };
  };
  add("", "Conv", with_bias(false));
  add("com.microsoft", "FusedConv", with_bias(false));
  add("com.microsoft", "NhwcFusedConv", with_bias(true));
  add(fusion::domain, "Conv", [](StepRecorder& step) {
    Convolution(step, step.flag("channels_last"), {step.input(2), step.input(3), step.input(4)}).record();
  });
  const auto record_integers = [](StepRecorder& step) {
    Convolution(step, step.flag("channels_last"), fused_integer_epilogue(step)).record_tiles(fused_zero_points(step));
  };
  table.add(fusion::domain, "IntegerConv", {.record = record_integers, .types = Types::Computable});
}

}  // namespace onnxray::opencl
