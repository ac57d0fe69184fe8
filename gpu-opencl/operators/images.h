#pragma once

// What convolutions and channels-last pools share. An image with one spatial axis counts as one line.

#include "onnxray/opkit/window.h"
#include "runtime/step.h"

namespace onnxray::opencl {

/// The sizes of a tensor of images in the order of ONNX, whichever way it is laid out.
Sizes planar_sizes(Sizes shape, bool is_channels_last);

/// `window` with a first axis of size 1, if it has only one.
ops::Window with_two_axes(ops::Window window);

/// Adds the macro and the arguments for WINDOW of kernels/channels_last.cl. Returns the work items.
Sizes add_window(const StepRecorder& step, KernelCall& call, const ops::Window& window, int64_t images,
                 int64_t channels);

}  // namespace onnxray::opencl
