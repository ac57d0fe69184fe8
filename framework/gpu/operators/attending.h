#pragma once

// The steps of scaled dot-product attention.

#include "onnxray/gpu/recorder.h"

namespace onnxray::gpu {

/// `past`, which may be omitted, and then `fresh`. They are put into `present` unless that is omitted.
Heads appended(Recorder& step, const Heads& past, const Heads& fresh, const Heads& present);
void rotate(Recorder& step, const Heads& x, const Rotation& rotation, const Heads& y);
void attend(Recorder& step, const Attention& attention);

}  // namespace onnxray::gpu
