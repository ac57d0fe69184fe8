#pragma once

// The families of ai.onnx. Each has a folder or a file, and a function that registers its operators.

#include "onnxray/plugin.h"

namespace onnxray::ops {

/// Adds traits to the operators of the others, so it comes after them.
void register_continuity(Registry& registry);
void register_control(Registry& registry);
/// Copies from the operators of the others, so it comes after their traits.
void register_forerunners(Registry& registry);
void register_math(Registry& registry);
void register_nn(Registry& registry);
/// Adds range rules to the operators of the others, so it comes after them.
void register_ranges(Registry& registry);
void register_signal(Registry& registry);
void register_tensor(Registry& registry);
void register_text(Registry& registry);
void register_training(Registry& registry);

}  // namespace onnxray::ops
