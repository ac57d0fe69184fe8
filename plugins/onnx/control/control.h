#pragma once

// Control flow and containers.

#include "onnxray/kernel_context.h"
#include "onnxray/plugin.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::control {

void register_branches(Registry& registry);
void register_loop(Registry& registry);
void register_scan(Registry& registry);
void register_sequence_map(Registry& registry);
void register_sequences(Registry& registry);
void register_sequence_splits(Registry& registry);
void register_optionals(Registry& registry);

}  // namespace onnxray::ops::control
