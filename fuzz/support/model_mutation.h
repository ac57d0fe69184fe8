#pragma once

#include <cstddef>
#include <cstdint>

namespace onnxray::fuzz {

/// Edits the graph of the model in `data`, so that the file stays valid but its nodes are given wild attributes and
/// inputs. Returns the new size, or 0 if `data` is no model or the result is longer than `max_size`.
size_t mutate_model(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace onnxray::fuzz
