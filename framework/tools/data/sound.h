#pragma once

#include <optional>
#include <string_view>

#include "onnxray/diagnostics.h"
#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray::tools {

class ModelDescription;

/// Whether the bytes start as a WAV, FLAC or Ogg file does.
bool is_sound(std::string_view file);

/// A sound file as an input of `type`, resampled to `rate` or else to what the description says. Floats go from -1
/// to 1. Throws Error if the file is damaged, the input takes no such waveform, or nothing gives the rate.
Tensor decode_sound(std::string_view file, const Type& type, std::optional<int64_t> rate,
                    const ModelDescription& description);

}  // namespace onnxray::tools
