#pragma once

// Sequences and optionals, which hold their tensors where they are.

#include "onnxray/node_context.h"
#include "runtime/control_flow.h"

namespace onnxray::opencl {

/// For an operator of the default domain on sequences or optionals; null for others.
Routine find_container_routine(std::string_view name);

/// Fails unless it is a sequence.
std::vector<Held>& items_of(const NodeContext& node, Held& sequence);
/// The tensors, of which there is at least one, along a new axis.
Held stack_tensors(Run& run, const NodeContext& node, std::vector<Held> tensors, int64_t axis);
/// `axis` has size 1.
Held without_axis(Held tensor, size_t axis);

}  // namespace onnxray::opencl
