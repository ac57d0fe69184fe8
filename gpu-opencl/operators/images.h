#pragma once

// What convolutions and channels-last pools share. An image with one spatial axis counts as one line.

#include "onnxray/opkit/window.h"
#include "runtime/step.h"

namespace onnxray::opencl {

/// The sizes of a tensor of images in the order of ONNX, whichever way it is laid out.
Sizes planar_sizes(Sizes shape, bool is_channels_last);

/// `window` with a first axis of size 1, if it has only one.
ops::Window with_two_axes(ops::Window window);

/// Images, and the padded size that a kernel wants them to have.
struct Staging {
  Operand x;
  int64_t images;
  int64_t channels;
  int64_t height;
  int64_t width;
  bool is_channels_last;
  int64_t padded_height;
  int64_t padded_width;
  int64_t top = 0;
  int64_t left = 0;
};

/// As [images, padded height, padded width, channels]; the images themselves if they lie so.
Operand staged_floats(StepRecorder& step, const Staging& staging);
/// The same for bytes, less their zero point, as pairs of shorts. Each group's channels are padded to whole pairs.
Operand staged_pairs(StepRecorder& step, const Staging& staging, int64_t groups, const Operand& zero);

/// Launches a kernel of channels_last.cl, whose next parameters are `WINDOW`.
void over_window(StepRecorder& step, KernelCall& call, const ops::Window& window, int64_t images, int64_t channels);

}  // namespace onnxray::opencl
