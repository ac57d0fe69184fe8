#pragma once

// The operators that make, move and select elements. Each file of this folder defines one group.

#include "onnxray/plugin.h"

namespace onnxray::ops::tensors {

void register_concat(Registry& registry);
void register_constants(Registry& registry);
void register_gather(Registry& registry);
void register_layout(Registry& registry);
void register_pad(Registry& registry);
void register_range(Registry& registry);
void register_repeat(Registry& registry);
void register_reshape(Registry& registry);
void register_scatter(Registry& registry);
void register_selection(Registry& registry);
void register_slice(Registry& registry);
void register_views(Registry& registry);

/// Starts the definition of a deterministic operator with one output, which has the element type of input 0.
OperatorBuilder define(Registry& registry, std::string_view name, OpsetRange opsets = {});

}  // namespace onnxray::ops::tensors
